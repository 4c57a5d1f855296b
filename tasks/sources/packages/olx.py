"""OLX, in which Open edX exports a course or a library: a tree of blocks, most of them in files of their own."""

import re
from functools import cached_property
from xml.etree.ElementTree import Element

from tasks.sources.packages.archive import Archive
from tasks.sources.packages.olx_problem import drag_and_drop_parts, problem_parts
from tasks.sources.packages.olx_video import asset_name, read_video
from tasks.sources.packages.outline import COURSE, TEXT_ONLY, Node, Package, Question, Section, check_depth
from tasks.sources.packages.pictures import picture_content, with_pictures
from tasks.sources.packages.videos import SUBTITLE_SUFFIXES, is_video_name, note_embedded_videos
from tasks.sources.packages.xml import parse_xml
from venet.errors import InputError

# Studio's words for the levels.
_LEVELS = {
    **{"course": COURSE, "library": "library", "chapter": "section", "vertical": "unit"},
    **dict.fromkeys(("sequential", "videosequence", "problemset"), "subsection"),
}
_WRAPPERS = ("split_test", "library_content", "itembank", "conditional", "randomize", "wrapper", "unit", "proctor")
_QUESTIONS = {"problem": problem_parts, "drag-and-drop-v2": drag_and_drop_parts}
_VIDEOS = ("video", "videoalpha")
_READ_TAGS = (*_LEVELS, *_WRAPPERS, *_QUESTIONS, *_VIDEOS)
_SETTINGS = ("wiki", "textbook", "show")
_POINTER_ATTRIBUTES = {"url_name", "filename", "org", "course", "xblock-family"}


def read_olx(archive: Archive, package: Package) -> None:
    root = parse_xml(archive.text("course.xml" if archive.find("course.xml") else "library.xml"))
    # The run is left out, so that next term's export has the same ids.
    package.course = "+".join(root.get(name, "") for name in ("org", root.tag)).strip("+") or root.get("url_name", "")
    reader = _BlockReader(archive, package)
    package.children += reader.nodes(root, is_in_unit=False, depth=0)
    drafts = [name for name in archive.members if re.match(r"drafts/(?:problem|video)/", name)]
    blocks = [name for name in archive.members if re.fullmatch(r"(?:problem|video)/.*\.xml", name)]
    unshown = [name for name in archive.members if name.startswith("static/") and name not in archive.kept]
    package.leave_out("drafts", len(drafts))
    package.leave_out("recordings that no unit shows", sum(map(is_video_name, unshown)))
    package.leave_out("transcripts of no video", sum(name.endswith(SUBTITLE_SUFFIXES) for name in unshown))
    package.leave_out("problems and videos that are in no unit", len(set(blocks) - reader.read_files))


class _BlockReader:
    """Follows the pointers from block to block."""

    def __init__(self, archive: Archive, package: Package) -> None:
        self._archive, self._package = archive, package
        self.read_files: set[str] = set()
        self._items: dict[str, list[Node]] = {}
        """The question or video of each file, since several units may point to one."""

    def nodes(self, pointer: Element, is_in_unit: bool, depth: int) -> list[Node]:
        key = pointer.get("url_name") or pointer.get("filename", "")
        part = f"{pointer.tag}/{key.replace(':', '/')}.xml" if key else pointer.tag
        if pointer.tag not in _READ_TAGS and not any(child.tag in _READ_TAGS for child in pointer):
            self._leave_out(pointer, key)
            return []
        if part in self.read_files:
            return self._items.get(part, [])
        with self._package.reading(part):
            check_depth(depth)
            element = self._definition(pointer, part)
            if pointer.tag in _QUESTIONS or pointer.tag in _VIDEOS:
                self._items[part] = self._item(element, pointer.tag, key, part)
                return self._items[part]
            return self._container(element, key, is_in_unit, depth)
        return []

    def _definition(self, pointer: Element, part: str) -> Element:
        if len(pointer) or (pointer.text or "").strip():
            return pointer
        is_only_pointer = pointer.attrib and _POINTER_ATTRIBUTES.issuperset(pointer.attrib)
        if not is_only_pointer and not self._archive.find(part):
            return pointer
        self.read_files.add(self._archive.find(part) or part)
        if not self._archive.find(part):
            raise InputError("the outline names it, but it is not in the package. Export the course again")
        element = parse_xml(self._archive.text(part))
        element.attrib = pointer.attrib | element.attrib
        return element

    def _container(self, element: Element, key: str, is_in_unit: bool, depth: int) -> list[Node]:
        """An experiment or a random choice within a unit is no level of the outline."""
        if element.tag == "course":
            self._package.language, self._package.license = element.get("language"), element.get("license")
            self._package.attribution, key = element.get("org"), COURSE
        is_level = element.tag in _LEVELS and not is_in_unit
        is_in_unit = is_in_unit or element.tag == "vertical"
        children = [node for child in element for node in self.nodes(child, is_in_unit, depth + 1)]
        title = element.get("display_name") or element.get("name") or key.replace("_", " ")
        return [Section(key, title, _LEVELS[element.tag], children)] if is_level else children

    def _item(self, element: Element, tag: str, key: str, part: str) -> list[Node]:
        if tag in _VIDEOS:
            return [read_video(element, key, part, self._archive, self._package)]
        if not (parts := _QUESTIONS[tag](element)):
            self._package.leave_out(TEXT_ONLY)
            return []
        html, hints = parts
        question = Question(key, element.get("display_name", ""), html, hints, self._package.place(part))
        return [with_pictures(question, self._picture, self._package)]

    def _leave_out(self, element: Element, key: str) -> None:
        if element.tag not in _SETTINGS:
            self._package.leave_out(f"{element.tag} blocks")
        if element.tag == "html" and (page := self._archive.find(f"html/{key}.html")):
            note_embedded_videos(self._archive.head(page), self._package)

    def _picture(self, address: str) -> bytes | None:
        name = asset_name(address)
        return picture_content(self._archive, self._archive.find(f"static/{name}") or self._assets.get(name))

    @cached_property
    def _assets(self) -> dict[str, str]:
        """By the names that addresses have, in which Studio writes _ for a space or a slash."""
        names = [name for name in self._archive.members if name.startswith("static/")]
        return {re.sub(r"[^\w.%-]", "_", name.removeprefix("static/")): name for name in names}
