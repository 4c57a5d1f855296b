"""Which video each caption file belongs to. A file that could belong to two recordings is given to neither."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from more_itertools import all_equal

from tasks.sources.folder.file_names import (
    CAPTION_WORDS,
    LESSER_WORDS,
    Reading,
    Words,
    composed,
    meeting_of,
    readings,
    recording_of,
    subject_of,
    without_view,
    words_of,
)
from tasks.sources.languages import primary_language
from venet.captions.reader import CAPTION_SUFFIXES, SHARED_SUFFIXES, holds_captions
from venet.text.language_tags import language_tag

_NOT_SPEECH = frozenset(("chapters", "thumbnails", "storyboard", "metadata", "descriptions", "chat", "info"))
"""Players keep these in WebVTT too."""


class CaptionFile(NamedTuple):
    """A file that a video's words may come from."""

    name: str
    language: str
    """Empty if the name does not say."""
    is_lesser: bool
    """Its name is not quite the video's, or says that it is partial or made by a machine."""
    is_far: bool = False
    """Only its name, and not its folder, ties it to the video."""


class _Match(NamedTuple):
    """The videos that one reading of a file's name leads to."""

    stems: list[str]
    reading: Reading
    is_exact: bool = False
    is_far: bool = False


class CaptionPairs:
    """The caption files of each video, which is given by its path without the extension."""

    def __init__(self, folder: Path, stems: Iterable[str], files: Iterable[PurePosixPath]) -> None:
        self._folder = folder
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_name: dict[Words, list[str]] = defaultdict(list)
        self._by_place: dict[tuple[Words, Words], list[str]] = defaultdict(list)
        self._by_subject: dict[Words, list[str]] = defaultdict(list)
        self._files: dict[str, list[CaptionFile]] = defaultdict(list)
        self.ambiguous: list[str] = []
        for stem in stems:
            self._index(stem)
        for file in files:
            self._pair(file)

    def files_for(self, stem: str, language: str | None) -> list[CaptionFile]:
        """Timed before untimed. Then the wanted language, no stated language, English, and any other."""
        wanted = language_tag(language) or language or ""
        order = [primary_language(wanted), "", "en"] if wanted else ["", "en"]

        def preference(file: CaptionFile) -> tuple[object, ...]:
            primary, suffix = primary_language(file.language), PurePosixPath(file.name).suffix.lower()
            place = order.index(primary) if primary in order else len(order)
            variant = (file.language != wanted, file.is_lesser, file.language)
            return suffix in (".txt", ".docx"), place, variant, CAPTION_SUFFIXES.index(suffix), file.name

        found = self._files.get(stem, [])
        near = [file for file in found if not file.is_far]
        is_one_far_folder = len({posixpath.dirname(file.name) for file in found}) == 1
        return sorted(near or (found if is_one_far_folder else []), key=preference)

    def _index(self, stem: str) -> None:
        folder, name = posixpath.split(stem)
        for path in {composed(stem), without_view(stem)}:
            self._by_path[path].append(stem)
        for words in {words_of(name), words_of(without_view(name)), words_of(meeting_of(name))} - {()}:
            self._by_name[words].append(stem)
            self._by_place[subject_of(folder), words].append(stem)
        self._by_subject[subject_of(folder)].append(stem)

    def _pair(self, file: PurePosixPath) -> None:
        match = next((match for match in self._matches(file) if match.stems), None)
        if match is None or not self._is_captions(file, match):
            return
        places = map(posixpath.split, match.stems)
        if not all_equal((subject_of(folder), recording_of(name)) for folder, name in places):
            self.ambiguous.append(str(file))
            return
        is_lesser = not match.is_exact or not LESSER_WORDS.isdisjoint(match.reading.labels)
        for stem in match.stems:
            self._files[stem].append(CaptionFile(str(file), match.reading.language, is_lesser, match.is_far))

    def _matches(self, file: PurePosixPath) -> Iterator[_Match]:
        """From the surest to the least sure."""
        folder = posixpath.dirname(file)
        yield from self._exact_matches(file)
        if not _NOT_SPEECH.isdisjoint(words_of(file.stem)[-1:]):
            return
        ways = list(readings(file.stem))
        for way in ways:
            stems = self._by_place.get((subject_of(folder), way.name), [])
            yield _Match(_closest(stems, folder, way.name), way)
        outer_folder, inner_name = posixpath.split(folder)
        if folder_language := language_tag(inner_name):  # as in Subs/fr/name.srt
            for way in ways:
                stems = self._by_place.get((subject_of(outer_folder), way.name), [])
                yield _Match(stems, way._replace(language=way.language or folder_language))
        for way in ways:
            if not way.name:  # transcript.vtt, beside one recording
                yield _Match(self._by_subject.get(subject_of(folder), []), way)
            if "".join(way.name).isdigit() or not way.name:  # Subs/name/2_English.srt
                stems = self._by_place.get((subject_of(outer_folder), words_of(inner_name)), [])
                yield _Match(stems if way.labels else [], way._replace(name=()))
        if subject_of(folder) not in self._by_subject:
            yield from (_Match(self._by_name.get(way.name, []), way, is_far=True) for way in ways)

    def _exact_matches(self, file: PurePosixPath) -> Iterator[_Match]:
        """`name.srt`, and `name.en.srt` with any label."""
        stem = composed(posixpath.splitext(file)[0])
        yield _Match(self._by_path.get(stem, []), Reading((stem,)), is_exact=True)
        shorter, extension = posixpath.splitext(stem)
        labels = words_of(extension)
        if not extension[1:2].isalpha() or not _NOT_SPEECH.isdisjoint(labels):
            return
        language = next((way.language for way in readings(extension) if not way.name), None)
        # name.notes.txt is not a transcript, but name.draft.srt is captions. They rank as another language would.
        if language is not None or file.suffix.lower() not in SHARED_SUFFIXES:
            reading = Reading((shorter,), extension[1:].lower() if language is None else language, labels)
            yield _Match(self._by_path.get(shorter, []), reading, is_exact=True)

    def _is_captions(self, file: PurePosixPath, match: _Match) -> bool:
        """A file whose extension does not tell must have times, or else be plainly a transcript."""
        suffix = file.suffix.lower()
        is_called_so = not CAPTION_WORDS.isdisjoint((*match.reading.labels, *words_of(str(file.parent))))
        is_transcript = is_called_so or (suffix == ".txt" and bool(match.reading.name) and not match.is_far)
        if suffix not in SHARED_SUFFIXES or (suffix in (".txt", ".docx") and is_transcript):
            return True
        try:
            return (self._folder / file).is_file() and holds_captions(self._folder / file)
        except OSError:  # the captions stage meets the same, and reports it
            return True


def _closest(stems: list[str], folder: str, name: Words) -> list[str]:
    """Videos in the file's own folder come first, and then those that have the whole name."""
    stems = [stem for stem in stems if posixpath.dirname(stem) == folder] or stems
    return [stem for stem in stems if words_of(without_view(posixpath.basename(stem))) == name] or stems
