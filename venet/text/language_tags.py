"""The one parser of language tags: a language as a file's name, a table's cell or a stream names it."""

import re
from functools import lru_cache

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
