"""`venet-plus`, the default model. docs/models.md explains it."""
