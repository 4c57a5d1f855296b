"""Languages: the one parser of their tags, and telling which one a text is in."""

import re
from functools import cache, lru_cache
from typing import Any

import regex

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

_CODES_BY_NAME = {
    **{name.lower(): code for code, name in NAMES.items()},
    **{"deutsch": "de", "español": "es", "français": "fr", "italiano": "it", "nederlands": "nl", "polski": "pl"},
    **{"português": "pt", "türkçe": "tr", "русский": "ru", "中文": "zh", "日本語": "ja", "한국어": "ko"},
    **{"chs": "zh-Hans", "cht": "zh-Hant"},
}
_TAG = re.compile(r"(?P<language>[a-z]{2,3})(?P<script>-[a-z]{4})?(?P<region>-(?:[a-z]{2}|\d{3}))?")
_WITHOUT_TWO_LETTER_CODE = ("fil", "yue")

ENGLISH = "en"
SAMPLE_CHARACTERS = 600
SURE_MARGIN = 25.0
"""In log likelihood. English questions full of formulas reach 18 for another language."""
LEAST_OTHER_LETTERS = 4
_KINDS_OF_NORWEGIAN = ("nb", "nn")
# Greek letters are mathematics in every language.
_OTHER_SCRIPT = regex.compile(r"(?:[^\P{L}\p{Latin}\p{Greek}\p{Common}]\p{M}*)+")


@lru_cache(maxsize=1000)
def language_tag(label: str | None) -> str | None:
    """The standard tag: `pt-BR` for `pt_br`, and `fr` for `fre` or `French`. None for `old` or `v2`."""
    text = (label or "").strip().lower().replace("_", "-")
    if text in NAMES:  # as most are, so that a quiet night does not load langcodes
        return text
    if text in _CODES_BY_NAME:
        return _CODES_BY_NAME[text]
    if not _TAG.fullmatch(text):
        return None
    from langcodes import Language, tag_is_valid

    if not tag_is_valid(text):
        return None
    found = Language.get(text)
    # Nearly every word of three letters is the code of some small language.
    is_common = len(found.language or "") == 2 or found.language in _WITHOUT_TWO_LETTER_CODE
    return found.to_tag() if is_common else None


def primary_language(label: str | None) -> str | None:
    """The language without its script or region: `fr` for `fre`, `fra`, `French` or `fr_CA`. None if none is stated.

    A label of no common language stands for itself, so that it equals no other and does not count as unstated.
    """
    first_part = re.split(r"[-_]", (label or "").strip().lower())[0]
    if first_part in ("", "und"):
        return None
    return (language_tag(first_part) or first_part).partition("-")[0]


def detect_language(text: str, expected: str, margin: float = SURE_MARGIN) -> str:
    """The expected language, unless the text is likelier in another by this margin."""
    sample = text[:SAMPLE_CHARACTERS]
    other_script = " ".join(_OTHER_SCRIPT.findall(sample))
    if len(other_script) >= LEAST_OTHER_LETTERS:  # code and formulas around it would count as English
        sample = other_script
    likelihoods = dict(load_identifier().rank(sample))
    likeliest = max(likelihoods, key=likelihoods.__getitem__)
    return likeliest if likelihoods[likeliest] - likelihoods[expected] >= margin else expected


def declared_language(label: str | None) -> str | None:
    """The code for `fr`, `fre`, `fr-CA` or `French`. None for a language that is not told apart."""
    language = primary_language(label)
    if language in _KINDS_OF_NORWEGIAN:
        return "no"
    return language if language in NAMES else None


@cache
def load_identifier() -> Any:
    """That takes a third of a second, in which other threads can work."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages(list(NAMES))
    return identifier
