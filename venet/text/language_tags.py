"""A language as people name it in a file's name or a table's cell."""

import re
from functools import lru_cache

from venet.text.languages import NAMES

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
    """`pt-BR` for `pt_br`, and `fr` for `fre` or `French`. None for what is no language, such as `old` or `v2`."""
    text = (label or "").strip().lower().replace("_", "-")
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
