"""From a package's outline to the records of a listing: topics, skills, items and the links between them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from tasks.runtime.failures import Failure
from tasks.sources.folder.tables import STAGE
from tasks.sources.packages.html import block, from_plain, is_blank, plain_line
from tasks.sources.packages.ids import item_id, question_id, section_id, wording
from tasks.sources.packages.outline import COURSE, Node, Package, Question, Section, Video
from tasks.sources.records import ExerciseRecord, Listing, VideoRecord
from tasks.sources.tree import MAX_LINKS_PER_LESSON
from venet.text.decoding import one_line

RecordVideo = Callable[[str, Video, Package], VideoRecord]
"""The listing's record of the video with this id, which is added if it is new."""


@dataclass
class _Below:
    """What lies in a section or anywhere under it."""

    video_ids: dict[str, None] = field(default_factory=dict)
    unlinked: dict[tuple[str, str], None] = field(default_factory=dict)
    """The column and id of each skill or question that no section with videos has held yet."""


class Filer:
    """Walks outlines. An item that is placed several times becomes one item with several topics."""

    def __init__(self, listing: Listing, record_video: RecordVideo) -> None:
        self._listing, self._record_video = listing, record_video
        self._exercises = {exercise.exercise_id: exercise for exercise in listing.exercises}
        self._topic_ids = {topic["topic_id"] for topic in listing.topics}
        self._copies: dict[tuple[str, str, str], ExerciseRecord] = {}
        """By course, key and wording."""
        self._package = Package("")
        self._repeats: Counter[str] = Counter()
        self._repeats_in_source: Counter[str] = Counter()
        """Two packages of no known course may each have a "Quiz 1", and those are two topics."""

    def add(self, package: Package) -> None:
        self._package, self._repeats = package, Counter()
        self._listing.failures += package.failures
        self._add_all(package.children, None, None)

    def _add_all(self, children: list[Node], section: Section | None, topic_id: str | None) -> _Below:
        below = _Below()
        for child in children:
            if isinstance(child, Section):
                inner = self._add_section(child, topic_id)
                below.video_ids |= inner.video_ids
                below.unlinked |= inner.unlinked
            elif isinstance(child, Video):
                video = self._record_video(item_id(child.key, self._package), child, self._package)
                _file_under(video.topic_ids, topic_id)
                below.video_ids[video.video_id] = None
            elif exercise := self._exercise(child, section, topic_id):
                _file_under(exercise.topic_ids, topic_id)
                is_in_this_skill = topic_id and exercise.skill_id == topic_id
                target = ("skill_id", str(topic_id)) if is_in_this_skill else ("exercise_id", exercise.exercise_id)
                below.unlinked[target] = None
        return below

    def _add_section(self, section: Section, parent_id: str | None) -> _Below:
        topic_id = section_id(section, parent_id, self._package)
        if not section.key:
            topic_id = _numbered(topic_id, self._repeats if self._package.course else self._repeats_in_source)
        if topic_id not in self._topic_ids:
            self._topic_ids.add(topic_id)
            title = one_line(section.title)
            self._listing.topics.append(
                {"topic_id": topic_id, "parent_id": parent_id, "title": title, "kind": section.kind}
            )
        below = self._add_all(section.children, section, topic_id)
        # To share a course says nothing of a video and a question.
        if below.video_ids and section.kind != COURSE:
            self._link(section, topic_id, below)
            below.unlinked = {}
        return below

    def _link(self, section: Section, topic_id: str, below: _Below) -> None:
        if len(below.video_ids) * len(below.unlinked) > MAX_LINKS_PER_LESSON:
            reason = (
                f"{self._package.place(section.title)}: its videos and skills make more than the limit of "
                f"{MAX_LINKS_PER_LESSON:,} pairs for a section, so they were not linked. Split it into lessons."
            )
            self._listing.failures.append(Failure(topic_id, STAGE, reason))
            return
        for video_id in below.video_ids:
            for column, target_id in below.unlinked:
                self._listing.links.append({"video_id": video_id, column: target_id, "kind": f"same_{section.kind}"})

    def _exercise(self, question: Question, section: Section | None, topic_id: str | None) -> ExerciseRecord | None:
        has_words = any(map(str.isalnum, plain_line(question.html)))
        html = block(question.html if has_words else block(from_plain(question.title)) + question.html)
        if is_blank(question.html) and not question.title:
            reason = f"{question.place}: the question has no text that can be read. Give it some, or remove it."
            self._listing.failures.append(Failure(question.place, STAGE, reason))
            return None
        copy_key = (self._package.course, question.key, wording(html))
        if question.key and copy_key in self._copies:
            return self._copies[copy_key]
        exercise_id = question_id(question, self._package)
        if not question.key:
            exercise_id = _numbered(exercise_id, self._repeats)
        known = self._exercises.get(exercise_id)
        if known and wording(known.text) != wording(html):
            exercise_id += f"-{wording(html)[:8]}"
        if exercise_id not in self._exercises:
            title = one_line(section.title if section and section.title else question.title)
            hints = list(dict.fromkeys(filter(None, map(block, question.hints))))
            exercise = ExerciseRecord(exercise_id, question.place, topic_id, title, html, hints)
            exercise.license, exercise.attribution = self._package.license, self._package.attribution
            self._exercises[exercise_id] = exercise
            self._listing.exercises.append(exercise)
        self._copies[copy_key] = self._exercises[exercise_id]
        return self._exercises[exercise_id]


def _numbered(name: str, repeats: Counter[str]) -> str:
    """The name itself the first time, and then with -2, -3 and so on."""
    repeats[name] += 1
    return name if repeats[name] == 1 else f"{name}-{repeats[name]}"


def _file_under(topic_ids: list[str], topic_id: str | None) -> None:
    if topic_id and topic_id not in topic_ids:
        topic_ids.append(topic_id)
