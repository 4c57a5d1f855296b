"""H5P: content is JSON, in which a book, a video or a quiz holds other content."""

from collections.abc import Iterable, Iterator
from typing import Any

from tasks.sources.packages.archive import Archive
from tasks.sources.packages.h5p_questions import READERS, Asked, at, items_at, prompt_alone, prompt_of, text_at
from tasks.sources.packages.html import block, plain_line
from tasks.sources.packages.outline import Node, Package, Question, Section, Video, check_depth
from tasks.sources.packages.pictures import in_archive, with_pictures
from tasks.sources.packages.videos import file_name_in, linked_video
from venet.errors import InputError
from venet.text.decoding import parse_json

_UNDISCLOSED = "U"
_LEVELS = {
    **{"InteractiveBook": "book", "Column": "page", "CoursePresentation": "presentation"},
    **{"InteractiveVideo": "interactive_video", "QuestionSet": "quiz", "SingleChoiceSet": "quiz", "Flashcards": "quiz"},
}
_ONLY_SHOWN = [
    "Text",
    "AdvancedText",
    "Image",
    "Table",
    "Link",
    "Audio",
    "Nil",
    "Shape",
    "Accordion",
    "Collage",
    "ImageSlider",
    "ImageSlide",
    "ImageHotspots",
    "Chart",
    "Timeline",
    "IFrameEmbed",
    "Dialogcards",
    "ContinuousText",
    "ExportableTextArea",
    "IVHotspot",
    "ImageJuxtaposition",
    "Agamotto",
    "TwitterUserFeed",
    "MemoryGame",
    "DocumentationTool",
    "StandardPage",
    "GoalsPage",
    "GoalsAssessmentPage",
    "DocumentExportPage",
    "TextInputField",
    "AudioRecorder",
    "Row",
    "RowColumn",
]


def read_h5p(archive: Archive, package: Package) -> None:
    description = parse_json(archive.text("h5p.json"))
    language, license_name = text_at(description, "language"), text_at(description, "license")
    package.language = language if language not in ("", "und") else None
    if license_name not in ("", _UNDISCLOSED):
        package.license = f"{license_name} {text_at(description, 'licenseVersion')}".strip()
    package.attribution = ", ".join(text_at(author, "name") for author in items_at(description, "authors")) or None
    package.children += h5p_outline(archive, package, "")


def h5p_outline(archive: Archive, package: Package, part: str) -> list[Node]:
    description = parse_json(archive.text("h5p.json"))
    params = parse_json(archive.text(archive.find("content.json") or "content/content.json"))
    content = {"library": text_at(description, "mainLibrary"), "params": params, "metadata": description}
    return read_h5p_content(content, archive, package, part)


def read_h5p_content(content: dict[str, Any], archive: Archive, package: Package, part: str) -> list[Node]:
    return _ContentReader(archive, package, part).nodes(content, label="", depth=0)


def _inner_content(params: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Each piece of content directly within this one, with the label of the button that opens it."""
    waiting = [(params, "")]
    while waiting:
        value, label = waiting.pop()
        if isinstance(value, dict) and text_at(value, "library") and "params" in value:
            yield value, label
        elif isinstance(value, dict):
            waiting += [
                (each, text_at(value, "label") if "action" in value else "") for each in reversed(value.values())
            ]
        elif isinstance(value, list):
            waiting += [(each, "") for each in reversed(value)]


class _ContentReader:
    """Gives the outline of a piece of content."""

    def __init__(self, archive: Archive, package: Package, part: str) -> None:
        self._archive, self._package, self._part = archive, package, part
        self._count = 0

    def nodes(self, content: dict[str, Any], label: str, depth: int) -> list[Node]:
        kind = text_at(content, "library").partition(" ")[0].rpartition(".")[2]
        key, title = text_at(content, "subContentId"), plain_line(text_at(content, "metadata", "title"))
        self._count += 1
        part = f"{self._part} {kind} {key or self._count}".strip()
        with self._package.reading(part):
            check_depth(depth)
            params = content["params"]
            if kind in READERS:
                nodes = self._questions(READERS[kind](params), key, title, label, part)
            else:
                nodes = [*self._videos(kind, params, key, title, part)]
                nodes += [
                    node for inner, shown in _inner_content(params) for node in self.nodes(inner, shown, depth + 1)
                ]
            if kind in _LEVELS and nodes:
                if not key and isinstance(nodes[0], Video):  # the outermost content has no id, and titles repeat
                    key = f"{nodes[0].key}/questions"
                return [Section(key, title, _LEVELS[kind], nodes)]
            if kind in READERS or kind in _LEVELS or nodes:
                return nodes
            if kind in _ONLY_SHOWN or kind == "Video":
                self._package.leave_out(f"{kind} content")
            elif prompt_of(params):
                return self._questions(prompt_alone(params), key, title, label, part)
            else:
                raise InputError(f"venet finds no question in content of the type {kind}. Ask it in another type")
        return []

    def _questions(self, all_asked: Iterable[Asked], key: str, title: str, label: str, part: str) -> list[Node]:
        find = in_archive(self._archive, "content", "")
        asked = list(all_asked)
        questions: list[Node] = []
        for each in asked:
            own_key = each.own_id or (key if len(asked) == 1 else "")
            html = each.html if plain_line(label) in plain_line(each.html) else block(label) + each.html
            question = Question(own_key, title, html, each.hints, self._package.place(part))
            questions.append(with_pictures(question, find, self._package))
        return questions

    def _videos(self, kind: str, params: Any, key: str, title: str, part: str) -> Iterator[Video]:
        if kind == "InteractiveVideo":
            details = at(params, "interactiveVideo", "video")
            files, tracks = items_at(details, "files"), at(details, "textTracks")
        elif kind == "Video":
            files, tracks = items_at(params, "sources"), at(params, "a11y")
        else:
            return
        paths = [path.removesuffix("#tmp") for file in files if (path := text_at(file, "path"))]
        if not paths:
            return
        place, address = self._package.place(part), paths[0] if "//" in paths[0] else None
        video = linked_video(paths[0], title, place) or Video(paths[0], title, place, address)
        video.key, video.file_names = f"{key}/video" if key else video.key, list(map(file_name_in, paths))
        if media := next(filter(None, map(self._file, paths)), None):
            video.media = self._archive.keep(media)
        for track in tracks if isinstance(tracks, list) else items_at(tracks, "videoTrack"):
            is_speech = text_at(track, "kind") not in ("chapters", "descriptions")
            if is_speech and (member := self._file(text_at(track, "track", "path").removesuffix("#tmp"))):
                video.captions.append((text_at(track, "srcLang"), self._archive.keep(member)))
        yield video

    def _file(self, path: str) -> str | None:
        return self._archive.find(f"content/{path}") if path else None
