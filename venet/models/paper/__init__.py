"""The VENet paper's model and baselines. docs/how-it-works/paper.md lists where they depart from it."""
