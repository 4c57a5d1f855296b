"""From bytes to text, in the encoding to expect of a language, and from text to its one stored form."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from venet.errors import InputError
from venet.text.languages import language_tag

TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
# Control codes, zero-width spaces, and the lone surrogates that JSON allows and Parquet does not.
INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")
BINARY_BYTES = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
MAX_BINARY_SHARE = 0.02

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


def decode_text(content: bytes, encoding: str | None = WESTERN) -> str:
    """The text. `encoding` is what to expect if it is not UTF-8. None leaves that to a guess, which needs much text."""
    return decoded(content, encoding).text


def read_text(path: Path, max_bytes: int, encoding: str | None = WESTERN) -> str:
    return read(path, max_bytes, encoding).text


def read(path: Path, max_bytes: int, encoding: str | None) -> Decoded:
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"it has {size / 1e6:,.0f} MB, and the limit is {max_bytes / 1e6:,.0f} MB. Split it")
    return decoded(path.read_bytes(), encoding)


def decoded(content: bytes, encoding: str | None) -> Decoded:
    text, used = decode(content, encoding)
    text = text.rstrip("\0")  # a file may be padded to a whole block
    if len(BINARY_BYTES.findall(text)) > MAX_BINARY_SHARE * len(text):
        raise InputError("it is not a text file, or is UTF-16 with no byte-order mark. Save it again as UTF-8 text")
    return Decoded(text.replace("\r\n", "\n").replace("\r", "\n"), used)


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise InputError("its JSON is nested about a thousand levels deep, which is the limit. Flatten it") from None
    except ValueError as error:
        raise InputError(f"it is not valid JSON ({error}). Correct it or export it again") from None


def clean_text(text: str) -> str:
    """The text in its stored form: composed, stripped, and without invisible characters."""
    visible = INVISIBLE.sub("", TERMINAL_COLOURS.sub("", text))
    return unicodedata.normalize("NFC", visible).replace("\xa0", " ").strip()


def one_line(text: str) -> str:
    return " ".join(clean_text(text).split())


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
