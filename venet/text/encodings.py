"""Which encoding to expect of a file that is not UTF-8, and the one call that decodes it."""

from typing import NamedTuple

from venet.text.language_tags import language_tag

UTF_8 = "utf-8"
WESTERN = "windows-1252"

# What Windows saves as "ANSI". The script decides first, since Serbian and Chinese are each written in two.
_BY_SCRIPT = {
    **{"Cyrl": "windows-1251", "Grek": "windows-1253", "Hebr": "windows-1255", "Arab": "windows-1256"},
    **{"Thai": "cp874", "Jpan": "cp932", "Hans": "gb18030", "Kore": "cp949", "Hant": "cp950"},
}
_BY_LANGUAGE = {
    **dict.fromkeys(("bs", "cs", "hr", "hu", "pl", "ro", "sk", "sl", "sq", "sr", "tk"), "windows-1250"),
    **dict.fromkeys(("az", "tr", "uz"), "windows-1254"),
    **dict.fromkeys(("et", "lt", "lv"), "windows-1257"),
    "vi": "windows-1258",
}


class Decoded(NamedTuple):
    """A file's text, and the encoding in which it was read."""

    text: str
    encoding: str


def decode(content: bytes, encoding: str | None) -> Decoded:
    """The text by its byte-order mark, as UTF-8, as it declares, or in `encoding`. If none fits, by a guess."""
    if not content:  # the library would log that it cannot be decoded
        return Decoded("", UTF_8)
    from bs4.dammit import EncodingDetector, UnicodeDammit  # not at the top, since every command loads the settings

    expected = (UTF_8, EncodingDetector.find_declared_encoding(content), encoding)
    decoded = UnicodeDammit(content, user_encodings=[name for name in expected if name])
    return Decoded(decoded.unicode_markup or "", decoded.original_encoding or UTF_8)


def check_encoding(name: str) -> str:
    try:
        b"text".decode(name, errors="ignore")
    except (LookupError, ValueError):
        raise ValueError("write the name of an encoding, such as windows-1250, shift_jis or mac-roman") from None
    return name


def code_page(*languages: str | None) -> str:
    """The usual code page of the first of these that names a language. With none, that of English."""
    tag = next(filter(None, map(language_tag, languages)), None)
    if tag is None:
        return WESTERN
    from langcodes import Language

    full = Language.get(tag).maximize()
    return _BY_SCRIPT.get(full.script or "") or _BY_LANGUAGE.get(full.language or "", WESTERN)
