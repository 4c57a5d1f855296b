"""Reading a question for a course: its language, and how the videos would say it."""

from collections.abc import Sequence
from dataclasses import replace

from more_itertools import chunked

from venet.exercises.tokens import without_tex
from venet.models.content import ExerciseContent, Restatement
from venet.models.texts import QuestionTexts, as_asked, for_matching_words
from venet.neural.encoder import TextEncoder
from venet.retrieval.vocabulary import Vocabulary
from venet.text.analyser import analyser_for
from venet.text.languages import detect_language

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


def stems_asked(exercise: ExerciseContent) -> list[str]:
    texts, language = for_matching_words(exercise)
    return analyser_for(language).stems(" ".join(texts))
