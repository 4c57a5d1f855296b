"""The videos' own words, and how a question is restated in them."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from more_itertools import chunked
from rapidfuzz import process
from rapidfuzz.distance import OSA

from venet.exercises.tokens import without_tex
from venet.models.content import ExerciseContent, Restatement
from venet.models.texts import QuestionTexts, as_asked
from venet.neural.encoder import TextEncoder
from venet.retrieval.transcript import Transcript
from venet.text.analyser import analyser_for
from venet.text.languages import detect_language
from venet.vectors import blocks, unit

MAX_WORDS = 50_000
SHORTEST_RESPELLED, LETTERS_PER_SLIP, MOST_SLIPS = 4, 4, 2
MAX_GLOSSARY_WORDS, GLOSSARY_PARTS = 8000, 256
LEAST_COSINE = 0.56
"""A word that is further than this from all of the videos' words is left out of a translation."""
COMMON_WORD_BONUS = 0.01
"""Cosine for each natural logarithm of a word's count. It settles near ties for the course's usual word."""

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
                counts.update(analyser.words(" ".join([transcript.title, *(line.text for line in transcript.lines)])))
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
            return self._nearest_spelling(word)

        return _LETTERS.sub(mended, text) if _dictionary(self.language) else text

    def translated(self, texts: Sequence[tuple[str, str]], encoder: TextEncoder) -> list[str]:
        """Texts with their languages, word by word. A multilingual encoder finds the videos' nearest word to each."""
        asked = []
        for text, language in texts:
            analyser = analyser_for(language)
            asked.append([word for word in analyser.words(text) if word not in analyser.stop_words])
        foreign = sorted({word for words in asked for word in words if word not in self.counts and word[0].isalpha()})
        meanings = self._nearest_meanings(foreign, encoder) if foreign and self._glossary_words else {}
        return [" ".join(filter(None, (meanings.get(word, word) for word in words))) for words in asked]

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

    def _nearest_meanings(self, words: list[str], encoder: TextEncoder) -> dict[str, str]:
        known, known_vectors = _word_vectors(self._glossary_words, encoder)
        words, vectors = _word_vectors(words, encoder)
        # Words that the encoder hardly knows all lie near the mean, and would pass for each other's translations.
        mean = known_vectors.mean(axis=0)
        known_vectors, vectors = unit(known_vectors - mean), unit(vectors - mean)
        bonuses = COMMON_WORD_BONUS * np.log([self.counts[word] for word in known])
        meanings = {}
        for rows in blocks(len(words)):
            for word, cosines in zip(words[rows], vectors[rows] @ known_vectors.T, strict=True):
                nearest = (cosines + bonuses).argmax()
                meanings[word] = known[nearest] if cosines[nearest] >= LEAST_COSINE else ""
        return meanings

    @cached_property
    def _words(self) -> list[str]:
        return list(self.counts)

    @cached_property
    def _glossary_words(self) -> list[str]:
        return [word for word in self.counts if word not in self._analyser.stop_words][:MAX_GLOSSARY_WORDS]


def _word_vectors(words: Iterable[str], encoder: TextEncoder) -> tuple[list[str], np.ndarray]:
    """The words in a new order. They are cached in parts, so that a few new words leave most parts as they were."""
    parts = defaultdict(list)
    for word in sorted(words):
        parts[zlib.crc32(word.encode()) % GLOSSARY_PARTS].append(word)
    return [word for part in parts.values() for word in part], np.vstack(encoder.item_vectors(list(parts.values())))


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
    """A question in the videos' language is also respelled."""
    text, language = f"{exercise.title} {without_tex(exercise.text)}".strip(), vocabulary.language
    if vocabulary.unknown_share(text) >= FOREIGN_SHARE:
        # A slip may look like another language, and so may a word that two languages almost share.
        is_mended = vocabulary.unknown_share(vocabulary.respelled(text)) == 0
        language = detect_language(text, language, MENDED_MARGIN if is_mended else FOREIGN_MARGIN)
    if language != exercise.language:
        exercise = replace(exercise, language=language)
    if language != vocabulary.language:
        return exercise
    asked = as_asked(exercise)
    if (respelled := vocabulary.respelled(asked.text)) == asked.text:
        return exercise
    return replace(exercise, restated=Restatement(asked.title, respelled, asked.hints, language, is_for_encoder=True))


def translated(
    exercises: Sequence[ExerciseContent], vocabulary: Vocabulary, translator: TextEncoder, is_for_encoder: bool
) -> list[ExerciseContent]:
    """`is_for_encoder` is for a lake whose encoder reads only the videos' language."""
    texts = [(text, exercise.language) for exercise in exercises for text in as_asked(exercise)]
    translations = chunked(vocabulary.translated(texts, translator), len(QuestionTexts._fields))
    return [
        replace(exercise, restated=Restatement(title, text, hints, vocabulary.language, is_for_encoder))
        for exercise, (title, text, hints) in zip(exercises, translations, strict=True)
    ]
