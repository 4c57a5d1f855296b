"""The videos' own words, and how a question is respelled in them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Self

from rapidfuzz import process
from rapidfuzz.distance import OSA

from venet.exercises.spoken import without_shorthand
from venet.models.content import ExerciseContent, Restatement
from venet.models.texts import as_asked
from venet.retrieval.transcript import Transcript
from venet.text.analyser import analyser_for
from venet.text.languages import ENGLISH, detect_language

MAX_WORDS = 50_000
SHORTEST_RESPELLED, LETTERS_PER_SLIP, MOST_SLIPS = 4, 4, 2

_LETTERS = re.compile(r"[^\W\d_]+")


class Vocabulary:
    """The words of the videos in a course's main language, with their counts, commonest first."""

    def __init__(self, language: str, counts: dict[str, int]) -> None:
        self.language, self.counts = language, counts
        self._analyser = analyser_for(language)
        self._mended: dict[str, str] = {}

    @classmethod
    def of(cls, transcripts: Iterable[Transcript], language: str) -> Self:
        counts, analyser = Counter[str](), analyser_for(language)
        for transcript in transcripts:
            if transcript.language == language:
                counts.update(analyser.words(" ".join([transcript.title, *transcript.texts])))
        return cls._commonest(language, counts)

    def joined(self, later: Self) -> Self:
        return self._commonest(self.language, Counter(self.counts) + Counter(later.counts))

    @classmethod
    def _commonest(cls, language: str, counts: Counter[str]) -> Self:
        words = sorted((word for word in counts if not word[0].isdigit()), key=lambda word: (-counts[word], word))
        return cls(language, {word: counts[word] for word in words[:MAX_WORDS]})

    def unknown_share(self, text: str) -> float:
        """Of a text's distinct words, those that neither the videos nor the language's dictionary have."""
        words = {word for word in self._analyser.words(text) if len(word) > 1 and not word[0].isdigit()}
        return sum(map(self._is_unknown, words)) / max(len(words), 1)

    def respelled(self, text: str) -> str:
        """Each word that is in no dictionary becomes the videos' nearest one, if that is only a slip or two away."""

        def mended(match: re.Match[str]) -> str:
            is_name = match.start() > 0 and not match[0].islower()
            word = match[0].lower()
            if is_name or len(word) < SHORTEST_RESPELLED or not self._is_unknown(word):
                return match[0]
            return self._nearest_spelling(word) if _dictionary(self.language) else match[0]

        return _LETTERS.sub(mended, text)

    def _is_unknown(self, word: str) -> bool:
        if word in self.counts or word in self._analyser.stop_words:
            return False
        dictionary = _dictionary(self.language)
        return not (dictionary and word in dictionary)

    def _nearest_spelling(self, word: str) -> str:
        if word not in self._mended:
            slips = min(len(word) // LETTERS_PER_SLIP, MOST_SLIPS)
            nearest = process.extractOne(word, self._words, scorer=OSA.distance, score_cutoff=slips)
            self._mended[word] = nearest[0] if nearest else word  # of equals it takes the first, so the commonest
        return self._mended[word]

    @cached_property
    def _words(self) -> list[str]:
        return list(self.counts)


@cache
def _dictionary(language: str) -> Any:
    """None for a language that has none. There, a word that the videos lack cannot be told from a slip."""
    from spellchecker import SpellChecker

    return SpellChecker(language) if language in SpellChecker.languages() else None


FOREIGN_SHARE, FOREIGN_MARGIN = 0.25, 5.0
"""A few words tell little of their language. So a question is foreign only if this share of them is also unknown."""
MENDED_MARGIN = 15.0
"""For a question that respelling would mend. English full of slips reaches 10 for another language."""


def with_language(exercise: ExerciseContent, vocabulary: Vocabulary) -> ExerciseContent:
    """A question in the videos' language is also respelled, and in English its shorthand is written out."""
    text, language = f"{exercise.title} {exercise.plain.written}".strip(), vocabulary.language
    if vocabulary.unknown_share(text) >= FOREIGN_SHARE:
        # A slip may look like another language, and so may a word that two languages almost share.
        is_mended = vocabulary.unknown_share(vocabulary.respelled(text)) == 0
        language = detect_language(text, language, MENDED_MARGIN if is_mended else FOREIGN_MARGIN)
    if language != exercise.language:
        exercise = replace(exercise, language=language)
    if language != vocabulary.language:
        return exercise
    asked = as_asked(exercise)
    respelled = vocabulary.respelled(without_shorthand(asked.text) if language == ENGLISH else asked.text)
    if respelled == asked.text:
        return exercise
    return replace(exercise, restated=Restatement(asked.title, respelled, asked.hints, language))
