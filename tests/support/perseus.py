"""Perseus items, read as a refresh reads them."""

from venet.exercises.parsing import stored_exercise
from venet.exercises.perseus import render_with_pictures


def parse_perseus_exercise(item, drawing_labels=None):
    return stored_exercise(*render_with_pictures(item, drawing_labels or {}))
