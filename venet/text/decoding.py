"""From bytes to text, and from text to its one stored form."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from venet.errors import InputError

TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
# Control codes, zero-width spaces, and the lone surrogates that JSON allows and Parquet does not.
INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")
BINARY_BYTES = re.compile(r"[\x01-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
MAX_BINARY_SHARE = 0.02
# A few accents in Windows-1252 text are often taken for one of these, which hardly anyone saves.
UNLIKELY_ENCODINGS = (
    *("cp1006", "cp1125", "cp1257", "cp1258", "cp775", "cp852", "hp_roman8"),
    *("mac_latin2", "mac_iceland", "mac_turkish", "mac_cyrillic", "mac_greek"),
)


def decode_text(content: bytes) -> str:
    """UnicodeDammit asks charset-normalizer only about what is not UTF-8. Asked directly, it misreads short UTF-8."""
    decoded = UnicodeDammit(content, user_encodings=["utf-8"], exclude_encodings=UNLIKELY_ENCODINGS)
    text = decoded.unicode_markup or ""
    if len(BINARY_BYTES.findall(text)) > MAX_BINARY_SHARE * len(text):
        raise InputError("it is not a text file. Save it again as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, max_bytes: int) -> str:
    if (size := path.stat().st_size) > max_bytes:
        raise InputError(f"it has {size / 1e6:,.0f} MB, and the limit is {max_bytes / 1e6:,.0f} MB. Split it")
    return decode_text(path.read_bytes())


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise InputError("its JSON is nested about a thousand levels deep, which is the limit. Flatten it") from None
    except ValueError as error:
        raise InputError(f"it is not valid JSON ({error}). Correct it or export it again") from None


def clean_text(text: str) -> str:
    visible = INVISIBLE.sub("", TERMINAL_COLOURS.sub("", text))
    return unicodedata.normalize("NFC", visible).replace("\xa0", " ").strip()


def one_line(text: str) -> str:
    return " ".join(clean_text(text).split())
