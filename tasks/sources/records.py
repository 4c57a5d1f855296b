"""What every kind of source yields, before any item has been processed."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from tasks.failures import Failure


@dataclass
class VideoRecord:
    video_id: str
    title: str = ""
    description: str = ""
    url: str | None = None
    duration_seconds: float | None = None
    language: str | None = None
    published: date | None = None
    slide_titles: list[str] = field(default_factory=list)
    authors: list[str] = field(default_factory=list)
    views: int | None = None
    topic_ids: list[str] = field(default_factory=list)
    media: str | None = None
    thumbnail: str | None = None
    caption_files: list[str] = field(default_factory=list)
    """Best first. These three are relative to the listing's folder."""


@dataclass
class ExerciseRecord:
    exercise_id: str
    place: str
    skill_id: str | None = None
    title: str = ""
    text: str = ""
    hints: list[str] = field(default_factory=list)
    perseus: Any = None
    drawing_labels: dict[str, str] = field(default_factory=dict)
    topic_ids: list[str] = field(default_factory=list)


class Listing:
    """Not a dataclass, because Prefect would walk through every record of one that is passed to a task."""

    def __init__(self, source: str, folder: Path) -> None:
        self.source, self.folder = source, folder
        self.videos: list[VideoRecord] = []
        self.exercises: list[ExerciseRecord] = []
        self.topics: list[dict[str, Any]] = []
        self.links: list[dict[str, Any]] = []
        self.coviews: list[dict[str, Any]] = []
        self.failures: list[Failure] = []
