"""A Moodle backup (`.mbz`) of a course, a section or one activity."""

import re
from collections.abc import Iterator
from functools import partial
from xml.etree.ElementTree import Element

from tasks.sources.packages.archive import Archive
from tasks.sources.packages.h5p import h5p_outline, read_h5p_content
from tasks.sources.packages.html import block, choice_list, plain_line, shuffled
from tasks.sources.packages.moodle_bank import Bank, StoredFile, files_by_context, html_of, value_of
from tasks.sources.packages.moodle_questions import owner_and_name
from tasks.sources.packages.outline import COURSE, Node, Package, Question, Section
from tasks.sources.packages.pictures import picture_content, with_pictures
from tasks.sources.packages.videos import is_video_name, linked_video, note_embedded_videos, packed_video
from tasks.sources.packages.xml import parse_xml
from venet.text.decoding import parse_json

# The other areas hold what learners have handed in.
_TEACHERS_AREAS = ("content", "intro", "chapter", "page_contents", "mediafile")
_DRAWN_CATEGORY = re.compile(r'"questioncategoryid":"?(\d+)|"category":\{[^{}]*?"values":\["?(\d+)')
_DRAWS_SUBCATEGORIES = re.compile(r'subcategories":"?(?:1|true)')
_LESSON_CHOICES, _LESSON_MATCHING, _LESSON_TYPED = ("2", "3"), "5", ("1", "8", "10")


def read_moodle_backup(archive: Archive, package: Package) -> None:
    information = parse_xml(archive.text("moodle_backup.xml"))
    site = value_of(information, ".//original_site_identifier_hash")[:8]
    package.course = f"moodle-{site}-{value_of(information, './/original_course_id')}"
    course = Section(COURSE, plain_line(value_of(information, ".//original_course_fullname")), COURSE)
    package.children.append(course)
    reader, categories = _ActivityReader(archive, package), []
    if archive.find("questions.xml"):
        with package.reading("questions.xml"):
            categories = reader.bank.read()

    sections, subsections = {}, {}
    for entry in information.iterfind(".//contents/sections/section"):
        section_id, title = value_of(entry, "sectionid"), plain_line(value_of(entry, "title"))
        sections[section_id] = Section(
            f"section-{section_id}", f"Section {title}" if title.isdigit() else title, "section"
        )
        if holder := value_of(entry, "parentcmid"):
            subsections[holder] = sections[section_id]
        else:
            course.children.append(sections[section_id])
    for entry in information.iterfind(".//contents/activities/activity"):
        parent = sections.get(value_of(entry, "sectionid"), course)
        subsection = subsections.pop(value_of(entry, "moduleid"), None)
        with package.reading(value_of(entry, "directory")):
            parent.children += [subsection] if subsection and subsection is not parent else reader.read(entry)
    course.children += [*subsections.values(), *categories]


class _ActivityReader:
    """Gives the questions and videos of one activity at a time."""

    def __init__(self, archive: Archive, package: Package) -> None:
        self._archive, self._package = archive, package
        self._files = files_by_context(archive)
        self.bank = Bank(archive, package, self._files)

    def read(self, entry: Element) -> list[Node]:
        kind, folder = value_of(entry, "modulename"), value_of(entry, "directory")
        title, place = plain_line(value_of(entry, "title")), self._package.place(folder)
        key = f"{kind}-{value_of(entry, 'moduleid')}"
        activity = parse_xml(self._archive.text(f"{folder}/{kind}.xml"))
        files = self._files.get(activity.get("contextid", ""), [])
        if kind in ("page", "label", "book"):
            note_embedded_videos("".join(activity.itertext()), self._package)
        nodes: list[Node] = []
        if kind == "url" and (video := linked_video(value_of(activity, ".//externalurl"), title, place)):
            nodes = [video]
        elif kind == "h5pactivity":
            for file in (file for file in files if file.area == "package"):
                with self._archive.unpacked(file.member) as inner:
                    nodes += h5p_outline(inner, self._package, folder)
        elif kind == "hvp":
            nodes = self._plugin_h5p(activity, files, title, folder)
        else:
            nodes = [
                *self._videos(files, key, title, place),
                *self._drawn(activity),
                *self._pages(activity, files, place),
            ]
        if not nodes:
            self._package.leave_out(f"{kind} activities")
        has_questions = any(isinstance(node, Question) for node in nodes)
        return [Section(key, title, kind, nodes)] if has_questions else nodes

    def _videos(self, files: list[StoredFile], key: str, title: str, place: str) -> Iterator[Node]:
        members = {
            file.name: file.member
            for file in files
            if file.area in _TEACHERS_AREAS and file.component.startswith("mod_")
        }
        names = list(filter(is_video_name, members))
        for name in names:
            video = packed_video(self._archive, name, members, title if len(names) == 1 else "", place)
            video.key = key if len(names) == 1 else f"{key}/{name}"
            yield video

    def _drawn(self, quiz: Element) -> list[Question]:
        """A slot of a quiz names a question, or a category to draw from."""
        questions: dict[str, Question] = {}
        for slot in quiz.iter("question_instance"):
            question_id = value_of(slot, ".//questionbankentryid") or value_of(slot, "questionid")
            condition = value_of(slot, ".//filtercondition")
            if question_id in self.bank.by_id:
                drawn = [self.bank.by_id[question_id]]
            elif category := _DRAWN_CATEGORY.search(condition):
                drawn = self.bank.drawn_from(category[1] or category[2], bool(_DRAWS_SUBCATEGORIES.search(condition)))
            else:
                category_id = value_of(slot, "questioncategoryid") or self.bank.random_categories.get(question_id, "")
                drawn = self.bank.drawn_from(category_id, value_of(slot, "includingsubcategories") == "1")
            questions |= {question.key: question for question in drawn}
        self._package.count_placements(len(questions))
        return list(questions.values())

    def _pages(self, lesson: Element, files: list[StoredFile], place: str) -> Iterator[Question]:
        """A lesson keeps questions of its own, which are not in the bank."""
        for page in lesson.iterfind("lesson/pages/page"):
            kind, answers = value_of(page, "qtype"), page.findall("answers/answer")
            shown = [html_of(answer, "answer_text") for answer in answers]
            hints = [html_of(answer, "response") for answer in answers]
            if kind == _LESSON_MATCHING:  # its first two answers are the feedback, and its responses are the matches
                shown, hints = [*shown[2:], *shuffled(hints[2:])], shown[:2]
            elif kind in _LESSON_TYPED:
                shown = []
            elif kind not in _LESSON_CHOICES:
                continue
            html, title = block(html_of(page, "contents")) + choice_list(shown), plain_line(value_of(page, "title"))
            question = Question(f"page-{page.get('id')}", title, html, hints, f"{place} page {page.get('id')}")
            yield with_pictures(question, partial(self._picture, files), self._package)

    def _plugin_h5p(self, activity: Element, files: list[StoredFile], title: str, part: str) -> list[Node]:
        """The H5P plugin stores its content unpacked, and its files by their last names."""
        folders = ("images", "videos", "files")
        members = {
            f"content/{folder}/{file.name}": self._archive.members[file.member] for file in files for folder in folders
        }
        inner = Archive(members, self._archive.copies, self._archive.encoding)
        content = {"library": value_of(activity, ".//machine_name"), "metadata": {"title": title}}
        params = parse_json(value_of(activity, ".//json_content"))
        return read_h5p_content({**content, "params": params}, inner, self._package, part)

    def _picture(self, files: list[StoredFile], address: str) -> bytes | None:
        owner, name = owner_and_name(address)
        members = (file.member for file in files if file.name == name and owner.endswith(f"-{file.item_id}"))
        return picture_content(self._archive, next(members, None))
