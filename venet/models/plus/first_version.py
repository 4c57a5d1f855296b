"""How the first version of `venet-plus` read texts. Its checkpoints serve their lakes until the next refresh."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from venet.models.content import VideoContent
from venet.models.plus.reading import Terms
from venet.text.words import STOP_WORDS

STEM_LETTERS = 7
_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]|(?:[^\W\d_\u3040-\u9fff]|[\u0900-\u0963\u0980-\u0dff])+|\d+(?:[./]\d+)?"
)
_ENDING = re.compile(r"(ations?|ing|ions?|ed|es|e|s|y|ies)$")


class FirstTerms(Terms):
    """Terms from one stemmer for every language."""

    @staticmethod
    def _analysed(texts: Iterable[str], languages: Iterable[str]) -> Iterator[list[str]]:
        for text in texts:
            stems = [*filter(None, map(_stem, _WORD.findall(text.lower())))]
            yield [*stems, *map(" ".join, pairwise(stems))]


def without_sentences(video: VideoContent) -> VideoContent:
    """The video as the first version read it, which encoded whole segments."""
    return replace(video, segments=[replace(segment, sentences=()) for segment in video.segments])


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    if word[0].isdigit():
        return re.sub(r"\d", "0", word)
    if word in STOP_WORDS:
        return ""
    return _ENDING.sub("", word)[:STEM_LETTERS] if len(word) > 4 else word.rstrip("s") or word
