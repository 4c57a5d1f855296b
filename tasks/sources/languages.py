"""The language of a tag, without its region."""

import re


def primary_language(tag: str) -> str:
    primary = re.split(r"[-_]", tag.lower())[0]
    return "en" if primary in ("eng", "english") else primary
