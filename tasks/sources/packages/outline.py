"""What the reader of each format gives: an outline of sections, with questions and videos in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tasks.runtime.failures import Failure
from tasks.sources.folder.tables import STAGE
from tasks.sources.packages.archive import KeptFile
from venet.errors import InputError

MAX_OUTLINE_DEPTH = 50
MAX_PLACEMENTS = 500_000
COURSE = "course"
TEXT_ONLY = "texts without a question"


@dataclass
class Question:
    """One item that asks for an answer. Its text and hints are HTML, without the answer key."""

    key: str
    """The platform's own id. It is empty in a format that has none."""
    title: str
    html: str
    hints: list[str]
    place: str
    scope: str = ""
    """What sets a short key apart from the same key elsewhere, such as the title of its quiz."""


@dataclass
class Video:
    """A video that the package holds or links to."""

    key: str
    title: str
    place: str
    url: str | None = None
    youtube_id: str | None = None
    duration_seconds: float | None = None
    media: KeptFile | None = None
    captions: list[tuple[str, KeptFile]] = field(default_factory=list)
    """Each file with its language, which may be empty."""
    file_names: list[str] = field(default_factory=list)
    """What its recording was called, by which it may be found in the source's folder."""


@dataclass
class Section:
    """A level of the outline. It becomes a topic, and the questions that lie directly in it become a skill."""

    key: str
    title: str
    kind: str
    children: "list[Section | Question | Video]" = field(default_factory=list)


Node = Section | Question | Video


@dataclass
class Package:
    """All that was read from one export. A reader fills it in."""

    file_name: str
    course: str = ""
    """A name that every export of this course has. It sets short ids apart from those of other courses."""
    children: list[Node] = field(default_factory=list)
    language: str | None = None
    license: str | None = None
    attribution: str | None = None
    failures: list[Failure] = field(default_factory=list)
    unused: dict[str, int] = field(default_factory=dict)
    """How many parts of each kind were left out."""
    picture_bytes: int = 0
    placement_count: int = 0

    def place(self, part: str) -> str:
        return f"{self.file_name} {part}".strip()

    def leave_out(self, kind: str, count: int = 1) -> None:
        if count:
            self.unused[kind] = self.unused.get(kind, 0) + count

    def fail(self, part: str, error: Exception) -> None:
        self.failures.append(Failure.of(self.place(part), STAGE, self.place(part), error))

    @contextmanager
    def reading(self, part: str) -> Iterator[None]:
        """A part that cannot be read becomes a failure, and the rest of the package is still read."""
        try:
            yield
        except Exception as error:
            self.fail(part, error)

    def count_placements(self, count: int) -> None:
        """Many quizzes may each draw on a whole bank, which makes a small file a vast outline."""
        self.placement_count += count
        if self.placement_count > MAX_PLACEMENTS:
            raise InputError(f"the quizzes draw on more than the limit of {MAX_PLACEMENTS:,} questions. Export fewer")


def check_depth(depth: int) -> None:
    if depth > MAX_OUTLINE_DEPTH:
        raise InputError(f"it is nested more than {MAX_OUTLINE_DEPTH} deep, which is the limit. Flatten it")
