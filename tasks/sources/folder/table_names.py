"""Which table a file is, by its name. People, browsers and spreadsheets all add to a name."""

import re
from pathlib import PurePath

from venet.text.rows import column_name

_OWN_NAMES = {
    **{name: name for name in ("videos", "exercises", "links", "topics", "coviews", "clicks")},
    **{"co_views": "coviews", "click_log": "clicks", "clicklog": "clicks", "clickstream": "clicks"},
}
_TABLES_BY_WORD = {
    **_OWN_NAMES,
    **dict.fromkeys(("video", "lectures", "lessons", "recordings"), "videos"),
    **dict.fromkeys(("exercise", "questions", "question", "quiz", "quizzes", "problems"), "exercises"),
}
_HARMLESS_WORDS = {
    *("copy", "of", "my", "all", "new", "final", "v", "export", "list", "table", "data", "sheet", "csv"),
    *("course", "week", "unit", "chapter", "module", "lesson", "part"),
}
_SET_ASIDE_WORDS = {
    *("old", "backup", "bak", "archive", "archived", "draft", "deleted", "removed", "unused", "conflicted"),
    *("template", "example", "examples", "sample", "answers", "responses", "results", "scores", "grades"),
}
# Sheets adds the tab's name, which is by default Sheet1, Hoja 1 or the like.
_DEFAULT_TAB = re.compile(r" - [^\W\d]+ ?\d+( ?\(\d+\))?$")


def table_of_own_name(file: PurePath) -> str | None:
    """The table whose very name the file has. Each reviewer saves a file, so any name with `reviews` counts."""
    if "reviews" in file.stem.lower():
        return "reviews"
    return _OWN_NAMES.get(column_name(file.stem.rpartition(" - ")[2]))


def table_of_like_name(file: PurePath) -> str | None:
    """The table that a name such as `questions (1).csv` suggests. The file's columns have the last word."""
    names = (file.stem.rpartition(" - ")[2], _DEFAULT_TAB.sub("", file.stem))
    return next(filter(None, map(_suggested_table, names)), None) if not _is_set_aside(file.stem) else None


def _is_set_aside(name: str) -> bool:
    return not _SET_ASIDE_WORDS.isdisjoint(_words(name))


def _suggested_table(name: str) -> str | None:
    words = _words(name)
    tables = [_TABLES_BY_WORD[word] for word in words if word in _TABLES_BY_WORD]
    other_words = set(words) - _TABLES_BY_WORD.keys() - _HARMLESS_WORDS
    if not tables:
        return None
    # Questions are often filed by subject. But `watched videos` or `broken links` are not the course's.
    return tables[-1] if tables[-1] == "exercises" or not other_words else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", column_name(name))
