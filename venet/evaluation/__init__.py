"""Measuring a model on links that it has not seen."""
