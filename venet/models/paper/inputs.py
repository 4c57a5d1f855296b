"""From content to the tensors that the network takes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from venet.errors import VenetError
from venet.exercises.tokens import tokenise_prose
from venet.models.content import ExerciseContent, VideoContent
from venet.models.paper.network import PADDING, Dimensions, VideoBatch

UNKNOWN = 1
MAX_TOKENS = 200


class PreparedSegment(NamedTuple):
    words: list[int]
    keyframe: np.ndarray | None


PreparedVideo = list[PreparedSegment]


class Inputs:
    def __init__(self, vocabulary: Sequence[str], dimensions: Dimensions, device: torch.device) -> None:
        self._numbers = {word: number for number, word in enumerate(vocabulary)}
        self._size = (dimensions.keyframe_width, dimensions.keyframe_height)
        self._device = device

    def prepare_video(self, video: VideoContent) -> PreparedVideo:
        pictures = {path: self._picture(path) for path in {segment.keyframe for segment in video.segments}}
        return [
            PreparedSegment(self._words(tokenise_prose(text)), pictures[segment.keyframe])
            for segment, text in zip(video.segments, video.segment_texts, strict=True)
        ]

    def prepare_exercise(self, exercise: ExerciseContent) -> list[int]:
        return self._words(exercise.tokens or tokenise_prose(exercise.title))

    def video_batch(self, videos: Sequence[PreparedVideo]) -> VideoBatch:
        segments = [segment for video in videos for segment in video]
        pictures = np.array([each.keyframe for each in segments if each.keyframe is not None], np.uint8)
        keyframes = torch.from_numpy(pictures).view(len(pictures), *self._size[::-1], 3).to(self._device)
        return VideoBatch(
            words=self.word_batch([segment.words for segment in segments]),
            keyframes=keyframes.permute(0, 3, 1, 2) / 255,
            has_keyframe=torch.tensor([segment.keyframe is not None for segment in segments], device=self._device),
            segment_counts=[len(video) for video in videos],
        )

    def word_batch(self, texts: Sequence[list[int]]) -> Tensor:
        longest = max(1, *map(len, texts))
        return torch.tensor([text + [PADDING] * (longest - len(text)) for text in texts], device=self._device)

    def _words(self, tokens: Sequence[str]) -> list[int]:
        return [self._numbers.get(token, UNKNOWN) for token in tokens[:MAX_TOKENS]]

    def _picture(self, path: Path | None) -> np.ndarray | None:
        if path is None:
            return None
        picture = cv2.imread(str(path), cv2.IMREAD_COLOR) if path.is_file() else None
        if picture is None:
            raise VenetError(f"The keyframe {path} is missing or damaged. `venet refresh` makes it again.")
        return cv2.resize(picture, self._size, interpolation=cv2.INTER_AREA)
