"""`venet`: the model of the VENet paper. docs/models.md lists where it departs from it."""
