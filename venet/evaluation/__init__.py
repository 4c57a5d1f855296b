"""Measuring models, clips and recommenders on what they have not seen."""
