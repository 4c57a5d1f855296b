"""A text as the stems of its words."""

import re
from functools import lru_cache

from venet.exercises.tokens import STOP_WORDS

STEM_LETTERS = 7
# A Chinese or Japanese character is a word by itself, and its pairs are then the usual terms.
_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W\d_\u3040-\u9fff]|[\u0900-\u0963\u0980-\u0dff])+|\d+(?:[./]\d+)?"
)
_ENDING = re.compile(r"(ations?|ing|ions?|ed|es|e|s|y|ies)$")


def stems_of(text: str) -> list[str]:
    return [*filter(None, map(_stem, _WORD.findall(text.lower())))]


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    """A number keeps only its shape: that 47 has two digits says which lesson this is, and its value does not."""
    if word[0].isdigit():
        return re.sub(r"\d", "0", word)
    if word in STOP_WORDS:
        return ""
    return _ENDING.sub("", word)[:STEM_LETTERS] if len(word) > 4 else word.rstrip("s") or word
