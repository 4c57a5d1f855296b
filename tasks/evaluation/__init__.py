"""Measuring models, clips and recommenders for `venet evaluate`."""
