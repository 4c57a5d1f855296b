"""Finding the videos and the clips that answer a question. `matcher.py` is the way in."""
