"""From content to the tensors that the network takes. They are made on the device, and stay there."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from venet.errors import VenetError
from venet.exercises.tokens import tokenise_prose
from venet.models.content import ExerciseContent, VideoContent
from venet.models.paper.blocks import PADDING, Dimensions, VideoBatch

UNKNOWN = 1
MAX_TOKENS = 200


class PreparedSegment(NamedTuple):
    """A segment's words as numbers, and its keyframe as pixels."""

    words: Tensor
    keyframe: Tensor | None


PreparedVideo = list[PreparedSegment]


class Inputs:
    """Prepares videos and exercises one by one, and joins them into batches."""

    def __init__(self, vocabulary: Sequence[str], dimensions: Dimensions, device: torch.device) -> None:
        self._numbers = {word: number for number, word in enumerate(vocabulary)}
        self._size = (dimensions.keyframe_width, dimensions.keyframe_height)
        self._device = device

    def prepare_video(self, video: VideoContent) -> PreparedVideo:
        return [
            PreparedSegment(self._words(tokenise_prose(text)), picture)
            for text, picture in zip(video.segment_texts, self._pictures(video), strict=True)
        ]

    def prepare_exercise(self, exercise: ExerciseContent) -> Tensor:
        return self._words(exercise.tokens or tokenise_prose(exercise.title))

    def prepare_videos(self, videos: Sequence[VideoContent]) -> list[PreparedVideo]:
        return [self.prepare_video(video) for video in videos]

    def prepare_exercises(self, exercises: Sequence[ExerciseContent]) -> list[Tensor]:
        return [self.prepare_exercise(exercise) for exercise in exercises]

    def on_device(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def video_batch(self, videos: Sequence[PreparedVideo]) -> VideoBatch:
        segments = [segment for video in videos for segment in video]
        pictures = {id(each.keyframe): each.keyframe for each in segments if each.keyframe is not None}
        rows = {key: row for row, key in enumerate(pictures)}
        no_pictures = torch.empty(0, *self._size[::-1], 3, device=self._device)
        keyframes = torch.stack([*pictures.values()]) if pictures else no_pictures
        return VideoBatch(
            words=self.word_batch([segment.words for segment in segments]),
            keyframes=keyframes.permute(0, 3, 1, 2) / 255,
            keyframe_rows=torch.tensor([rows.get(id(each.keyframe), -1) for each in segments], device=self._device),
            segment_counts=[len(video) for video in videos],
        )

    def word_batch(self, texts: Sequence[Tensor]) -> Tensor:
        return pad_sequence(list(texts), batch_first=True, padding_value=PADDING)

    def _words(self, tokens: Sequence[str]) -> Tensor:
        numbers = [self._numbers.get(token, UNKNOWN) for token in tokens[:MAX_TOKENS]]
        return torch.tensor(numbers or [PADDING], device=self._device)

    def _pictures(self, video: VideoContent) -> list[Tensor | None]:
        """One a segment. Segments of one scene share theirs."""
        by_path = {path: self._picture(path) for path in {segment.keyframe for segment in video.segments}}
        return [by_path[segment.keyframe] for segment in video.segments]

    def _picture(self, path: Path | None) -> Tensor | None:
        if path is None:
            return None
        picture = cv2.imread(str(path), cv2.IMREAD_COLOR) if path.is_file() else None
        if picture is None:
            raise VenetError(f"The keyframe {path} is missing or damaged. `venet refresh` makes it again.")
        return torch.from_numpy(cv2.resize(picture, self._size, interpolation=cv2.INTER_AREA)).to(self._device)
