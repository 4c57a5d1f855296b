"""The blocks that VENet and its baselines share (section 4 of the paper)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

PADDING = 0
MAX_VIDEO_TOKENS = 600


@dataclass(frozen=True)
class Dimensions:
    """A network's sizes, by default as in section 5.1.3. That gives neither the channels nor the keyframe's size."""

    vocabulary: int
    word: int = 300  # d0
    units: int = 100  # d2. Text is read in both directions, which gives d1 = 2 * d2.
    channels: tuple[int, int] = (16, 32)
    scales: tuple[int, ...] = (0, 1, 2)  # w
    dropout: float = 0.5
    keyframe_height: int = 72
    keyframe_width: int = 96


class VideoBatch(NamedTuple):
    """The segments of several videos, one after another."""

    words: Tensor  # (segments, longest caption)
    keyframes: Tensor  # (distinct keyframes, 3, height, width), in 0..1
    keyframe_rows: Tensor  # (segments,), -1 for none
    segment_counts: list[int]

    def whole_words(self) -> Tensor:
        """(videos, longest), for the models that know no segments."""
        joined = [each[each != PADDING][:MAX_VIDEO_TOKENS] for each in self.words.split(self.segment_counts)]
        return pad_sequence([nn.functional.pad(words, (0, 1)) for words in joined], batch_first=True)


class Network(nn.Module, ABC):
    """Two encoders, and a head that scores each of their pairs."""

    knows_segments: ClassVar[bool] = True
    """If not, a video is encoded as one row."""
    text: "Text"

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        self.dimensions = dimensions

    def row_counts(self, batch: VideoBatch) -> Sequence[int]:
        return batch.segment_counts if self.knows_segments else [1] * len(batch.segment_counts)

    @abstractmethod
    def encode_videos(self, batch: VideoBatch) -> Tensor: ...

    @abstractmethod
    def encode_exercises(self, words: Tensor) -> Tensor: ...

    @abstractmethod
    def forward(self, videos: Tensor, exercises: Tensor) -> Tensor:
        """Scores in 0..1, shaped (rows, exercises)."""


class JointLayer(nn.Module):
    """W [a, b] + bias. The two halves of W are applied apart, so `a` and `b` broadcast without being copied."""

    def __init__(self, a_size: int, b_size: int, size: int) -> None:
        super().__init__()
        self.of_a, self.of_b = nn.Linear(a_size, size), nn.Linear(b_size, size, bias=False)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self.of_a(a) + self.of_b(b)


class Attention(nn.Module):
    """The weights alpha of equations 1 and 3: a softmax of V tanh(W [item, query]) over the items."""

    def __init__(self, item_size: int, query_size: int, units: int) -> None:
        super().__init__()
        self.w, self.v = JointLayer(item_size, query_size, units), nn.Linear(units, 1, bias=False)

    def forward(self, items: Tensor, query: Tensor) -> Tensor:
        """(..., items, item_size) and (..., query_size) give (..., items)."""
        return self.v(torch.tanh(self.w(items, query.unsqueeze(-2)))).squeeze(-1).softmax(dim=-1)


class Text(nn.Module, ABC):
    """Words to d1 numbers. Captions and exercises go through the same weights."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        self.embedding = nn.Embedding(dimensions.vocabulary, dimensions.word, padding_idx=PADDING)

    @abstractmethod
    def states(self, words: Tensor) -> Tensor:
        """(texts, longest) gives (texts, longest, d1), with zeros at padding."""

    def stretches(self, words: Tensor, count: int) -> Tensor:
        """(texts, count, d1): the mean state in each of `count` equal stretches of a text."""
        lengths = (words != PADDING).sum(dim=1).clamp(min=1)[:, None, None]
        places, parts = torch.arange(words.shape[1]).to(words), torch.arange(count).to(words)[:, None]
        is_inside = ((places + 1) * count > parts * lengths) & (places * count < (parts + 1) * lengths)
        return (is_inside / is_inside.sum(dim=2, keepdim=True)) @ self.states(words)

    def forward(self, words: Tensor) -> Tensor:
        """(texts, d1). A text without words gives zeros."""
        return self.stretches(words, 1)[:, 0]

    def _adjust_first_weights(self) -> None:
        """For a network that the paper's random weights do not suit."""


class LstmText(Text):
    """ERN (section 4.1.2)."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__(dimensions)
        self.onward, self.back = (nn.LSTM(dimensions.word, dimensions.units, batch_first=True) for _ in range(2))

    def states(self, words: Tensor) -> Tensor:
        """Two plain passes, one over each text reversed. Packed sequences are several times slower on a CPU."""
        is_word = words != PADDING
        last_places, places = is_word.sum(dim=1, keepdim=True) - 1, torch.arange(words.shape[1]).to(words)
        mirrored = (last_places - places).clamp(min=0)
        back, _ = self.back(self.embedding(words.gather(1, mirrored)))
        back = back.gather(1, mirrored.unsqueeze(-1).expand_as(back))
        onward, _ = self.onward(self.embedding(words))
        return torch.cat([onward, back], dim=2) * is_word.unsqueeze(-1)


class CnnText(Text):
    """Kim's TextCNN: filters of several widths, and the largest answer of each."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__(dimensions)
        self.filters = nn.ModuleList(
            nn.Conv1d(dimensions.word, dimensions.units, width, padding="same") for width in (3, 5)
        )

    def states(self, words: Tensor) -> Tensor:
        is_word = (words != PADDING).unsqueeze(-1)
        embedded = (self.embedding(words) * is_word).transpose(1, 2)
        return torch.cat([each(embedded) for each in self.filters], dim=1).transpose(1, 2).tanh() * is_word

    def forward(self, words: Tensor) -> Tensor:
        return self.states(words).amax(dim=1).relu()

    def _adjust_first_weights(self) -> None:
        for each in self.filters:  # the paper's 0.1 over so many inputs saturates them
            nn.init.trunc_normal_(each.get_parameter("weight"), std=0.02, a=-0.04, b=0.04)


def keyframe_cnn(dimensions: Dimensions) -> nn.Module:
    first, second = dimensions.channels
    return nn.Sequential(
        *(nn.Conv2d(3, first, 5, padding="same"), nn.MaxPool2d(3), nn.ReLU()),
        *(nn.Conv2d(first, second, 3, padding="same"), nn.MaxPool2d(3), nn.ReLU()),
    )


class ScoreLayer(nn.Module):
    """SSL (section 4.3, equation 4). Its first layer is applied while encoding, once a segment and once an exercise."""

    def __init__(self, video_size: int, dimensions: Dimensions) -> None:
        super().__init__()
        self.hidden = JointLayer(video_size, 2 * dimensions.units, dimensions.units)
        self.dropout = nn.Dropout(dimensions.dropout)
        self.output = nn.Linear(dimensions.units, 1)

    def forward(self, hidden: Tensor) -> Tensor:
        """(..., units), the first layer's sum, gives (...). It overwrites `hidden`."""
        return torch.sigmoid(self.dropout(hidden.relu_()) @ self.output.weight[0] + self.output.bias)
