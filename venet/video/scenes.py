"""The settings and results of scene detection. They can be imported without a decoder."""

from dataclasses import dataclass
from typing import NamedTuple


class Scene(NamedTuple):
    start_seconds: float
    keyframe_path: str | None


@dataclass(frozen=True)
class AbmSettings:
    match_score: float = 0.8
    """A block is in the keyframe when its normalised correlation with some place there reaches this."""
    missing_share: float = 0.3
    """A picture belongs to another scene when more than this share of its blocks are not in the keyframe."""
    min_scene_seconds: float = 2.0
    """Anything shorter is a transition, and joins the scene that it leads to."""


class MediaScan(NamedTuple):
    duration_seconds: float
    has_audio: bool
    scenes: list[Scene]
    """Empty for a file with sound alone."""
    damage: str | None
