"""`venet-plus`, the default model. docs/how-it-works/models.md explains it."""
