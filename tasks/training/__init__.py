"""The stages `encode` and `train`, and the tables in the form that models take."""
