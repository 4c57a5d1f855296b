"""Reviewers' marks, and the log in which `venet review` saves them. Their rules are in views/steps/marks.sql."""

import os
from datetime import UTC, datetime
from typing import Literal, Self

from filelock import FileLock
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from storage.lake import Lake
from storage.machine import using_folder

REVIEW_SOURCE = "venet review"
"""The `source` of the marks in the log."""
MOST_NAME_CHARACTERS = 200


class Mark(BaseModel):
    """One reviewer's verdict on a video, for a question or for a whole skill."""

    model_config = ConfigDict(allow_inf_nan=False)

    video_id: str
    exercise_id: str | None = None
    skill_id: str | None = None
    verdict: Literal["right", "wrong", "none"]
    start_seconds: float | None = Field(None, ge=0)
    end_seconds: float | None = Field(None, ge=0)
    reviewer: str | None = Field(None, max_length=MOST_NAME_CHARACTERS)
    reviewed_at: datetime | None = None

    @field_validator("exercise_id", "skill_id", "reviewer")
    @classmethod
    def _blank_as_missing(cls, text: str | None) -> str | None:
        return text or None

    @field_validator("reviewed_at")
    @classmethod
    def _in_utc(cls, time: datetime | None) -> datetime | None:
        """The lake's times are in UTC, with no zone."""
        return time.astimezone(UTC).replace(tzinfo=None) if time and time.tzinfo else time

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not (self.exercise_id or self.skill_id):
            raise ValueError("a mark needs an exercise_id or a skill_id")
        start, end = self.start_seconds, self.end_seconds
        if (start, end) != (None, None) and (start is None or end is None or end <= start):
            raise ValueError("a clip needs a start and a later end")
        return self


class MarkLog:
    """A file in the lake that only grows, and that every refresh reads.

    It has a lock of its own, so reviewers go on working while a refresh holds the lake's.
    """

    def __init__(self, lake: Lake) -> None:
        self.path = lake.root / "reviews" / "reviews.jsonl"

    def add(self, mark: Mark) -> None:
        """Appends the mark. It is on the disk when this returns."""
        line = mark.model_dump_json(exclude_none=True).encode() + b"\n"
        with using_folder(self.path.parent):
            self.path.parent.mkdir(exist_ok=True)
            with FileLock(self.path.with_suffix(".lock")), self.path.open("a+b") as file:
                size = file.seek(0, os.SEEK_END)
                was_cut_off = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
                file.write(b"\n" + line if was_cut_off else line)
                file.flush()
                os.fsync(file.fileno())

    def read(self) -> tuple[dict[int, Mark], list[int]]:
        """The marks by their line numbers, and the numbers of the lines that hold no mark."""
        marks = {}
        unreadable = []
        with using_folder(self.path.parent):
            content = self.path.read_bytes() if self.path.exists() else b""
        lines = content.split(b"\n")
        for number, line in enumerate(lines, 1):
            try:
                marks[number] = Mark.model_validate_json(line)
            except ValidationError:
                is_being_written = number == len(lines)
                if line.strip() and not is_being_written:
                    unreadable.append(number)
        return marks, unreadable
