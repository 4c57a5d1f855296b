"""A Kolibri `.perseus` archive: the questions of one skill."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from tasks.runtime.failures import Failure
from tasks.runtime.stage_cache import Stage, StageCache
from tasks.sources.fields import parse_line
from tasks.sources.files import SourceFile
from tasks.sources.records import SOURCE_STAGE, ExerciseRecord
from venet.errors import InputError
from venet.text.decoding import decode_text, parse_json
from venet.text.values import parse_id


class _Archive(NamedTuple):
    """The questions that could be read, and those that could not."""

    questions: list[ExerciseRecord]
    faults: list[Failure]


ARCHIVES_STAGE = Stage("archives", version=1, result_type=_Archive)
MAX_JSON_BYTES = 200_000_000
INDEX_NAME = "exercise.json"
LABELS_SUFFIX = "-data.json"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def read_archive(file: SourceFile, skill_id: str, failures: list[Failure]) -> list[ExerciseRecord]:
    """The archive's questions. One that cannot be read is added to `failures`. An unreadable archive raises."""
    path = file.path()
    try:
        with zipfile.ZipFile(path) as archive:
            return list(_questions(archive, file.name, parse_id(skill_id), failures))
    except (*ZIP_ERRORS, ValueError) as error:
        raise InputError(f"it is not a sound archive ({error}). Download it again") from None


def read_archive_once(
    cache: StageCache, file: SourceFile, skill_id: str, failures: list[Failure]
) -> list[ExerciseRecord]:
    """As `read_archive`, through the cache, so that a downloaded archive may be deleted."""

    def read() -> _Archive:
        faults: list[Failure] = []
        return _Archive(read_archive(file, skill_id, faults), faults)

    archive = cache.once(ARCHIVES_STAGE, [file.digest(), file.name, skill_id], read)
    failures += archive.faults
    return archive.questions


def _questions(archive: zipfile.ZipFile, name: str, skill_id: str, failures: list[Failure]) -> Iterator[ExerciseRecord]:
    # zipfile never gives more of a member than its declared size.
    members = [member for member in archive.infolist() if member.filename.endswith(".json")]
    if sum(member.file_size for member in members) > MAX_JSON_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_JSON_BYTES // 1_000_000} MB of JSON. Split it")
    files = {PurePosixPath(member.filename).name: member for member in members if "__MACOSX" not in member.filename}
    index = parse_json(decode_text(archive.read(files.pop(INDEX_NAME)))) if INDEX_NAME in files else {}
    if not isinstance(index, dict):
        raise InputError(f"its {INDEX_NAME} is not a JSON object. Download it again")
    labels = {
        file.removesuffix(LABELS_SUFFIX): _drawing_labels(archive.read(files.pop(file)))
        for file in list(files)
        if file.endswith(LABELS_SUFFIX)
    }
    listed = index.get("all_assessment_items")
    item_ids = listed if isinstance(listed, list) and listed else [file.removesuffix(".json") for file in files]
    if not item_ids:
        raise InputError("it holds no questions. Download it again, or remove it")
    for item_id in dict.fromkeys(map(parse_id, item_ids)):
        place = f"{name} item {item_id}"
        try:
            item = decode_text(archive.read(files[f"{item_id}.json"]))
        except (KeyError, InputError, *ZIP_ERRORS):
            failures.append(
                Failure(item_id, SOURCE_STAGE, f"{place}: it is missing or damaged. Download the archive again.")
            )
            continue
        used = {drawing: text for drawing, text in labels.items() if drawing in item}
        title = parse_line(index.get("title") or "")
        yield ExerciseRecord(item_id, place, skill_id, title, perseus=item, drawing_labels=used)


def _drawing_labels(jsonp: bytes) -> str:
    """The labels of a graphie drawing, which its SVG lacks. They are a bonus, so odd ones are passed over."""
    try:
        text = decode_text(jsonp)
        labels = parse_json(text[text.index("{") : text.rindex("}") + 1])["labels"]
        contents = [(str(label["content"]).strip(), label.get("typesetAsMath", True)) for label in labels]
    except (InputError, ValueError, KeyError, TypeError):
        return ""
    return " ".join(f"${content}$" if is_math else content for content, is_math in contents if content)
