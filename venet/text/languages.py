"""Which language a text is in. A language is its two-letter code."""

from functools import cache
from typing import Any

import regex

ENGLISH = "en"
NAMES = {
    **{"ar": "Arabic", "bg": "Bulgarian", "bn": "Bengali", "ca": "Catalan", "cs": "Czech", "da": "Danish"},
    **{"de": "German", "el": "Greek", "en": "English", "es": "Spanish", "et": "Estonian", "fa": "Persian"},
    **{"fi": "Finnish", "fr": "French", "gu": "Gujarati", "he": "Hebrew", "hi": "Hindi", "hr": "Croatian"},
    **{"hu": "Hungarian", "hy": "Armenian", "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ka": "Georgian"},
    **{"ko": "Korean", "lt": "Lithuanian", "lv": "Latvian", "mr": "Marathi", "my": "Burmese", "nl": "Dutch"},
    **{"no": "Norwegian", "pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "ru": "Russian", "sk": "Slovak"},
    **{"sl": "Slovenian", "sr": "Serbian", "sv": "Swedish", "sw": "Swahili", "ta": "Tamil", "te": "Telugu"},
    **{"th": "Thai", "tr": "Turkish", "uk": "Ukrainian", "ur": "Urdu", "vi": "Vietnamese", "zh": "Chinese"},
}
"""The languages that are told apart. With rarer ones among them, a short text is often taken for a dialect."""

SAMPLE_CHARACTERS = 600
SURE_MARGIN = 25.0
"""In log likelihood. English questions full of formulas reach 18 for another language."""
LEAST_OTHER_LETTERS = 4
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


def declared_language(tag: str | None) -> str | None:
    """The code for `fr`, `fr-CA` or `French`. None for a language that is not told apart."""
    name = (tag or "").lower().replace("_", "-").partition("-")[0]
    return next((code for code, known in NAMES.items() if name in (code, known.lower())), None)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(list(NAMES))
    return identifier
