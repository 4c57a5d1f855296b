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
NOISE_FLOOR = 1.0
PRIOR_PHRASES = 10
FIRST_STEEPNESS = 40.0
FIRST_BIAS = 1.0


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
    keyframe_units: int = 100
    reads_phrases: bool = False
    """If so, a text is a sequence of pretrained vectors of size `word`, and there is no vocabulary."""


class VideoBatch(NamedTuple):
    """The segments of several videos, one after another."""

    words: Tensor  # (segments, longest caption), or for phrases (segments, longest caption, d0)
    keyframes: Tensor  # (distinct keyframes, 3, height, width), in 0..1
    keyframe_rows: Tensor  # (segments,), -1 for none
    segment_counts: list[int]

    def whole_words(self) -> Tensor:
        """(videos, longest), for the models that know no segments."""
        joined = [each[_is_word(each)][:MAX_VIDEO_TOKENS] for each in self.words.split(self.segment_counts)]
        padding = self.words.new_zeros(1, *self.words.shape[2:])  # so that a video without words has a length too
        return pad_sequence([torch.cat([words, padding]) for words in joined], batch_first=True)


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

    def start_as_distance(self) -> None:
        """For a network that ends in SSL: first weights with which texts that are alike already score high."""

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
        self.of_a = nn.Linear(a_size, size)
        self.of_b = nn.Linear(b_size, size, bias=False)

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        return self.of_a(a) + self.of_b(b)


class Attention(nn.Module):
    """The weights alpha of equations 1 and 3: a softmax of V tanh(W [item, query]) over the items."""

    def __init__(self, item_size: int, query_size: int, units: int) -> None:
        super().__init__()
        self.w = JointLayer(item_size, query_size, units)
        self.v = nn.Linear(units, 1, bias=False)

    def forward(self, items: Tensor, query: Tensor) -> Tensor:
        """(..., items, item_size) and (..., query_size) give (..., items)."""
        return self.v(torch.tanh(self.w(items, query.unsqueeze(-2)))).squeeze(-1).softmax(dim=-1)


class Whitening(nn.Module):
    """In place of the word embedding, for phrases. It takes away what all of a course's phrases have in common."""

    centre: Tensor
    matrix: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("matrix", torch.eye(size))

    def fit(self, phrases: Tensor) -> None:
        """Evens out the spread along each direction, but does not blow up those that hold only noise."""
        self.centre = phrases.sum(dim=0) / (len(phrases) + PRIOR_PHRASES)
        centred = phrases - self.centre
        spreads, directions = torch.linalg.eigh((centred.T @ centred).double() / len(phrases))
        scales = (spreads + NOISE_FLOOR * spreads.median().clamp(min=1 / len(spreads) / 2)).rsqrt()
        self.matrix = ((directions * scales) @ directions.T).float()

    def forward(self, phrases: Tensor) -> Tensor:
        return (phrases - self.centre) @ self.matrix


def _is_word(words: Tensor) -> Tensor:
    """True at each word, and False at padding."""
    return words.any(dim=-1) if words.is_floating_point() else words != PADDING


class Text(nn.Module, ABC):
    """Words to d1 numbers. Captions and exercises go through the same weights."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        self.embedding: nn.Embedding | Whitening = (
            Whitening(dimensions.word)
            if dimensions.reads_phrases
            else nn.Embedding(dimensions.vocabulary, dimensions.word, padding_idx=PADDING)
        )

    @abstractmethod
    def states(self, words: Tensor) -> Tensor:
        """(texts, longest) gives (texts, longest, d1), with zeros at padding."""

    def stretches(self, words: Tensor, count: int) -> Tensor:
        """(texts, count, d1): the mean state in each of `count` equal stretches of a text."""
        lengths = _is_word(words).sum(dim=1).clamp(min=1)[:, None, None]
        positions = torch.arange(words.shape[1]).to(lengths)
        parts = torch.arange(count).to(lengths)[:, None]
        is_inside = ((positions + 1) * count > parts * lengths) & (positions * count < (parts + 1) * lengths)
        return (is_inside / is_inside.sum(dim=2, keepdim=True)) @ self.states(words)

    def forward(self, words: Tensor) -> Tensor:
        """(texts, d1). A text without words gives zeros."""
        return self.stretches(words, 1)[:, 0]

    def adjust_first_weights(self) -> None:
        """Redraw the weights, in a network that the paper's random ones do not suit."""


class LstmText(Text):
    """ERN (section 4.1.2)."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__(dimensions)
        self.onward, self.back = (nn.LSTM(dimensions.word, dimensions.units, batch_first=True) for _ in range(2))

    def states(self, words: Tensor) -> Tensor:
        """Two plain passes, one over each text reversed. Packed sequences are several times slower on a CPU."""
        is_word = _is_word(words)
        embedded = self.embedding(words)
        last_positions = is_word.sum(dim=1, keepdim=True) - 1
        mirrored = (last_positions - torch.arange(words.shape[1]).to(last_positions)).clamp(min=0).unsqueeze(-1)
        back, _ = self.back(embedded.take_along_dim(mirrored, dim=1))
        onward, _ = self.onward(embedded)
        return torch.cat([onward, back.take_along_dim(mirrored, dim=1)], dim=2) * is_word.unsqueeze(-1)


class CnnText(Text):
    """Kim's TextCNN: filters of several widths, and the largest answer of each."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__(dimensions)
        self.filters = nn.ModuleList(
            nn.Conv1d(dimensions.word, dimensions.units, width, padding="same") for width in (3, 5)
        )

    def states(self, words: Tensor) -> Tensor:
        is_word = _is_word(words).unsqueeze(-1)
        embedded = (self.embedding(words) * is_word).transpose(1, 2)
        return torch.cat([each(embedded) for each in self.filters], dim=1).transpose(1, 2).tanh() * is_word

    def forward(self, words: Tensor) -> Tensor:
        return self.states(words).amax(dim=1).relu()

    def adjust_first_weights(self) -> None:
        for each in self.filters:  # the paper's 0.1 over so many inputs saturates them
            nn.init.trunc_normal_(each.get_parameter("weight"), std=0.02, a=-0.04, b=0.04)


def text_projection(dimensions: Dimensions) -> Tensor:
    """Random directions among a text's d1 numbers, one for each pair of SSL's units."""
    return nn.init.orthogonal_(torch.empty(dimensions.units // 2, 2 * dimensions.units))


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
        logits = self.dropout(hidden.relu_()) @ self.output.weight[0] + self.output.bias
        return logits.float().sigmoid()  # half precision cannot tell scores near 1 apart

    @torch.no_grad()
    def start_as_distance(self, of_video: Tensor, of_exercise: Tensor) -> None:
        """Make the score fall with the Manhattan distance of two projections, as relu(x) + relu(-x) is |x|.

        From random weights, these two layers take most of a training to discover that alike means near.
        """
        self.hidden.of_a.weight.copy_(torch.cat([of_video, -of_video]))
        self.hidden.of_b.weight.copy_(torch.cat([-of_exercise, of_exercise]))
        self.hidden.of_a.bias.zero_()
        self.output.weight.fill_(-FIRST_STEEPNESS / len(of_video))
        self.output.bias.fill_(FIRST_BIAS)
