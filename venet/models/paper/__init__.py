"""The VENet paper's model and baselines. docs/paper.md lists where they depart from it."""
