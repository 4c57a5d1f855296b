"""Ids that stay the same when a course is exported again, and that differ from those of other courses."""

import hashlib
import re
from html import unescape

from tasks.sources.packages.outline import Package, Question, Section
from venet.text.decoding import clean_text, one_line

MAX_ID_CHARACTERS = 100
_RANDOM_ID = re.compile(r"[0-9a-f]{16}|[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-", re.IGNORECASE)
_AS_SAVED = re.compile(r'src="[^"]*"|</?(?:div|p|span|br)\b[^<>]*>')


def fingerprint(*texts: str) -> str:
    """White space, entities and Unicode forms do not count, as an editor may save them differently."""
    plain = "\0".join("".join(clean_text(unescape(text)).split()) for text in texts)
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:16]


def wording(html: str) -> str:
    """The same for two copies of a question, although each has its own pictures' addresses and wrappers."""
    return fingerprint(_AS_SAVED.sub("", html))


def lasting(key: str) -> str:
    """A section's key in a manifest or a test, unless it is short: those are counters, or change with each export."""
    return key if _RANDOM_ID.search(key) else ""


def item_id(key: str, package: Package) -> str:
    is_unique_anywhere = _RANDOM_ID.search(key) or not package.course
    return _short(key if is_unique_anywhere else f"{package.course}/{key}")


def question_id(question: Question, package: Package) -> str:
    if not question.key:
        return fingerprint(
            package.course, question.scope, question.title, *map(wording, [question.html, *question.hints])
        )
    if _RANDOM_ID.search(question.key) or not question.scope:
        return item_id(question.key, package)
    return _short(f"{question.key}-{fingerprint(package.course, question.scope)[:8]}")  # many quizzes have a Q1


def section_id(section: Section, parent_id: str | None, package: Package) -> str:
    if section.key:
        return item_id(section.key, package)
    return _short(f"{parent_id or package.course}/{section.title}")


def _short(key: str) -> str:
    line = one_line(key).strip("/") or "untitled"
    return line if len(line) <= MAX_ID_CHARACTERS else f"{line[: MAX_ID_CHARACTERS - 17]}-{fingerprint(line)}"
