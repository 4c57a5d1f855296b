"""From bytes to text, and from text to its one stored form."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from venet.errors import InputError
from venet.text.encodings import WESTERN, Decoded, decode

TERMINAL_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
# Control codes, zero-width spaces, and the lone surrogates that JSON allows and Parquet does not.
INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff\ud800-\udfff]")
BINARY_BYTES = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")
MAX_BINARY_SHARE = 0.02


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
