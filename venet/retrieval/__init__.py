"""Finding the clip that answers a question: retrieve passages, rerank the best, and cut. docs/clips.md explains it."""
