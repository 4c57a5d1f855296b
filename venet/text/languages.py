"""Which language a text is in. A language is its two-letter code."""

from functools import cache
from typing import Any

import regex

from venet.text.language_tags import NAMES, primary_language

ENGLISH = "en"
SAMPLE_CHARACTERS = 600
SURE_MARGIN = 25.0
"""In log likelihood. English questions full of formulas reach 18 for another language."""
LEAST_OTHER_LETTERS = 4
_KINDS_OF_NORWEGIAN = ("nb", "nn")
# Greek letters are mathematics in every language.
_OTHER_SCRIPT = regex.compile(r"(?:[^\P{L}\p{Latin}\p{Greek}\p{Common}]\p{M}*)+")


def detect_language(text: str, expected: str, margin: float = SURE_MARGIN) -> str:
    """The expected language, unless the text is likelier in another by this margin."""
    sample = text[:SAMPLE_CHARACTERS]
    other_script = " ".join(_OTHER_SCRIPT.findall(sample))
    if len(other_script) >= LEAST_OTHER_LETTERS:  # code and formulas around it would count as English
        sample = other_script
    likelihoods = dict(_identifier().rank(sample))
    likeliest = max(likelihoods, key=likelihoods.__getitem__)
    return likeliest if likelihoods[likeliest] - likelihoods[expected] >= margin else expected


def declared_language(label: str | None) -> str | None:
    """The code for `fr`, `fre`, `fr-CA` or `French`. None for a language that is not told apart."""
    language = primary_language(label)
    if language in _KINDS_OF_NORWEGIAN:
        return "no"
    return language if language in NAMES else None


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(list(NAMES))
    return identifier
