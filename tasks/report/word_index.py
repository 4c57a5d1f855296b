"""The index behind the search box of a report that has no server. assets/ranking.js reads it."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

import duckdb
import regex
from more_itertools import longest_common_prefix

from tasks.report.items import Items, page_of, snippet
from venet.exercises.spoken import spoken
from venet.text.analyser import analyser_for
from venet.text.languages import ENGLISH
from venet.text.values import clock

# ranking.js splits a query by the same rule. In a script without spaces, each character is a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+|\p{{Nd}}+", regex.VERSION1)
_ACCENT = re.compile("[\u0300-\u036f]")


def index_script(database: duckdb.DuckDBPyConnection, items: Items) -> str:
    readings = database.execute("SELECT kind || 's', item_id, language FROM readings").fetchall()
    languages = {(kind, item_id): language for kind, item_id, language in readings}
    index = _Index()
    entries = []
    for number, (kind, item_id, title, detail, body) in enumerate(_searchable(items)):
        length = index.add(number, title, body, languages.get((kind, item_id), ENGLISH))
        entries.append([title, page_of(kind, item_id), detail, item_id, length])
    return f"const INDEX = {json.dumps({'entries': entries, 'families': index.families()}, separators=(',', ':'))};\n"


def _searchable(items: Items) -> Iterator[tuple[str, str, str, str, str]]:
    """Each item's kind, id and title, the line that is shown under that, and the rest of its words."""
    for video_id, video in items.videos.items():
        length = clock(video["duration_seconds"]) if video["duration_seconds"] else ""
        yield "videos", video_id, video["name"], length, video["description"]
    for exercise_id, exercise in items.exercises.items():
        question = exercise["text"]
        yield "exercises", exercise_id, exercise["name"], snippet(question), f"{question} {spoken(question)}"


class _Index:
    """The entries that each family of words occurs in. Words that share a stem are a family."""

    def __init__(self) -> None:
        self._stems: dict[tuple[str, str], str] = {}
        self._words: dict[str, set[str]] = defaultdict(set)
        self._in_titles: dict[str, list[int]] = defaultdict(list)
        self._in_bodies: dict[str, list[int]] = defaultdict(list)

    def add(self, entry: int, title: str, body: str, language: str) -> int:
        """Indexes an entry, and returns how many families it has."""
        in_title, in_body = self._stems_in(title, language), self._stems_in(body, language)
        for stem in in_title:
            self._in_titles[stem].append(entry)
        for stem in in_body - in_title:
            self._in_bodies[stem].append(entry)
        return len(in_title | in_body)

    def families(self) -> list[tuple[str, list[str], list[int], list[int]]]:
        """Each family's root, words and entries. A browser has no stemmer, and knows a new form by that root."""
        return [
            (_root(stem, *words), sorted(words), self._in_titles[stem], self._in_bodies[stem])
            for stem, words in sorted(self._words.items())
        ]

    def _stems_in(self, text: str, language: str) -> set[str]:
        return {self._stem(word, language) for word in _WORD.findall(unicodedata.normalize("NFKC", text).lower())}

    def _stem(self, word: str, language: str) -> str:
        if (word, language) not in self._stems:
            stem, *_ = analyser_for(language).stems(word) or [word]
            self._stems[word, language] = _folded(stem)
            self._words[_folded(stem)].add(_folded(word))
        return self._stems[word, language]


def _root(*forms: str) -> str:
    return "".join(longest_common_prefix(forms))


def _folded(word: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFD", word))
