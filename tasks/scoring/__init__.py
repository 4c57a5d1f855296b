"""The stages `score`, `clips` and `relate`."""
