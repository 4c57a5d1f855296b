"""The question bank and the files of a Moodle backup."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from tasks.sources.packages.archive import Archive
from tasks.sources.packages.html import from_plain, plain_line
from tasks.sources.packages.moodle_questions import (
    NO_QUESTIONS,
    MoodleQuestion,
    owner_and_name,
    text_as_html,
    with_owner,
)
from tasks.sources.packages.outline import TEXT_ONLY, Node, Package, Question, Section, check_depth
from tasks.sources.packages.pictures import picture_content, with_pictures
from tasks.sources.packages.xml import parse_xml
from venet.exercises.platforms import picture_tag

_NULL = "$@NULL@$"
_AREAS = {"answertext": "answer", "feedback": "answerfeedback"}
"""Where the files of a text are kept, if not under the name of its tag."""
_CLOZE_PLACE = re.compile(r"\{#(\d+)\}")
_PROMPTS = ((".//match", "questiontext"), (".//row", "optiontext"), (".//formulas_answer", "subqtext"))


def value_of(element: Element, path: str) -> str:
    text = (element.findtext(path) or "").strip()
    return "" if text == _NULL else text


class StoredFile(NamedTuple):
    """An entry of `files.xml`. The content lies in the backup under its checksum."""

    component: str
    area: str
    item_id: str
    name: str
    member: str


def files_by_context(archive: Archive) -> dict[str, list[StoredFile]]:
    """A context is an activity, a course or a site. Files whose content was left out of the backup are left out."""
    files = defaultdict(list)
    for entry in parse_xml(archive.text("files.xml")).iterfind("file") if archive.find("files.xml") else ():
        checksum, name = value_of(entry, "contenthash"), value_of(entry, "filename")
        if name != "." and (member := archive.find(f"files/{checksum[:2]}/{checksum}")):
            component, area, item_id = (value_of(entry, tag) for tag in ("component", "filearea", "itemid"))
            files[value_of(entry, "contextid")].append(StoredFile(component, area, item_id, name, member))
    return files


class Bank:
    """The questions of `questions.xml`. Moodle 4 keeps versions of a question in an entry, and older ones do not."""

    def __init__(self, archive: Archive, package: Package, files: dict[str, list[StoredFile]]) -> None:
        self._archive, self._package = archive, package
        self.by_id: dict[str, Question] = {}
        """By the id that a quiz gives: the entry's, or before Moodle 4 the question's."""
        self.random_categories: dict[str, str] = {}
        """Before Moodle 4, a random question is a question that stands for its category."""
        self._categories: dict[str, Section] = {}
        self._elements: dict[str, Element] = {}
        self._files: dict[str, list[StoredFile]] = defaultdict(list)
        for file in (file for each in files.values() for file in each):
            if file.component.startswith(("question", "qtype_")) and not file.area.startswith("response"):
                self._files[file.item_id].append(file)

    def read(self) -> list[Node]:
        """The categories that hold questions, as an outline."""
        categories = parse_xml(self._archive.text("questions.xml")).findall("question_category")
        self._elements = {
            each.get("id", ""): each for one in categories for each in one.iterfind(".//questions/question")
        }
        below: dict[str, list[Element]] = defaultdict(list)
        known_ids = {category.get("id") for category in categories}
        for category in categories:
            parent_id = value_of(category, "parent")
            below[parent_id if parent_id in known_ids else ""].append(category)

        def outline(parent_id: str, depth: int) -> Iterator[Node]:
            check_depth(depth)
            for category in below.pop(parent_id, ()):
                category_id, name = category.get("id", ""), plain_line(value_of(category, "name"))
                children = [*self._questions(category), *outline(category_id, depth + 1)]
                section = self._categories[category_id] = Section(f"category-{category_id}", name, "category", children)
                if name == "top":
                    yield from children
                elif children:
                    yield section

        return list(outline("", 0))

    def drawn_from(self, category_id: str, includes_subcategories: bool) -> list[Question]:
        def questions(section: Section) -> Iterator[Question]:
            for child in section.children:
                if isinstance(child, Question):
                    yield child
                elif isinstance(child, Section) and includes_subcategories:
                    yield from questions(child)

        return list(questions(self._categories[category_id])) if category_id in self._categories else []

    def _questions(self, category: Element) -> Iterator[Question]:
        for question_id, element in self._current_versions(category):
            kind, part = value_of(element, "qtype"), f"question {question_id}"
            if kind == "random":
                self.random_categories[question_id] = category.get("id", "")
            elif kind in NO_QUESTIONS:
                self._package.leave_out(TEXT_ONLY)
            elif value_of(element, "parent") in ("", "0"):  # otherwise it is a field of a cloze question
                with self._package.reading(part):
                    parts, title = self._parts(element, kind), plain_line(value_of(element, "name"))
                    question = Question(
                        f"question-{question_id}", title, parts.html(), parts.hints(), self._package.place(part)
                    )
                    self.by_id[question_id] = with_pictures(question, self._picture, self._package)
                    yield question

    def _current_versions(self, category: Element) -> Iterator[tuple[str, Element]]:
        yield from ((element.get("id", ""), element) for element in category.iterfind("questions/question"))
        for entry in category.iterfind("question_bank_entries/question_bank_entry"):
            versions = [each for each in entry.iter("question_versions") if value_of(each, "status") != "draft"]
            versions.sort(key=lambda version: value_of(version, "version").zfill(9))
            elements = [element for version in versions for element in version.iterfind("questions/question")]
            if elements:
                yield entry.get("id", ""), elements[-1]
            else:
                self._package.leave_out("drafts")

    def _parts(self, element: Element, kind: str) -> MoodleQuestion:
        def each(path: str, tag: str) -> list[str]:
            return [html_of(found, tag) for found in element.iterfind(path)]

        fields = [self._elements.get(each) for each in value_of(element, ".//multianswer/sequence").split(",")]
        sources = {
            str(number): value_of(each, "questiontext") for number, each in enumerate(fields, 1) if each is not None
        }
        text = _CLOZE_PLACE.sub(lambda place: sources.get(place[1], place[0]), html_of(element, "questiontext"))
        parts = MoodleQuestion(kind, text, each(".//answers/answer", "answertext"))
        parts.prompts = [prompt for path, tag in _PROMPTS for prompt in each(path, tag)]
        parts.options = each(".//match", "answertext") + each(".//drag", "label")
        backgrounds = [file for file in self._files.get(element.get("id", ""), ()) if file.area == "bgimage"]
        parts.picture = "".join(picture_tag(f"bgimage-{file.item_id}/{file.name}") for file in backgrounds)
        parts.help = [*each(".//question_hint", "hint"), html_of(element, "generalfeedback")]
        parts.answer_feedback = each(".//answers/answer", "feedback")
        for definition in element.iter("dataset_definition"):
            parts.wildcards[value_of(definition, "name")] = from_plain(value_of(definition, ".//value"))
        return parts

    def _picture(self, address: str) -> bytes | None:
        owner, name = owner_and_name(address)
        tag, _, item_id = owner.rpartition("-")
        files = [file for file in self._files.get(item_id, ()) if file.name == name]
        files.sort(key=lambda file: file.area != _AREAS.get(tag, tag))
        return picture_content(self._archive, files[0].member if files else None)


def html_of(element: Element, tag: str) -> str:
    text_format = value_of(element, f"{tag}format") or value_of(element, f"{tag.removesuffix('text')}format")
    return with_owner(text_as_html(value_of(element, tag), text_format), f"{tag}-{element.get('id')}")
