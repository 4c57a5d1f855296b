"""The VENet network (section 4 of the paper), from small blocks to the whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence, unpad_sequence

PADDING = 0


@dataclass(frozen=True)
class Dimensions:
    """The defaults are those of section 5.1.3. It gives neither the channels nor the keyframe's size."""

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
    keyframes: Tensor  # (segments that have one, 3, height, width), in 0..1
    has_keyframe: Tensor  # (segments,)
    segment_counts: Sequence[int]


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


class TextNetwork(nn.Module):
    """ERN (section 4.1.2). Captions are modelled in the same way, by the same weights."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        self.embedding = nn.Embedding(dimensions.vocabulary, dimensions.word, padding_idx=PADDING)
        self.lstm = nn.LSTM(dimensions.word, dimensions.units, batch_first=True, bidirectional=True)

    def forward(self, words: Tensor) -> Tensor:
        """(texts, longest) gives (texts, d1). A text without words gives zeros."""
        lengths = (words != PADDING).sum(dim=1, keepdim=True)
        packed = pack_padded_sequence(
            self.embedding(words), lengths[:, 0].clamp(min=1).cpu(), batch_first=True, enforce_sorted=False
        )
        states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return states.sum(dim=1) / lengths.clamp(min=1) * (lengths > 0)


class KeyframeNetwork(nn.Module):
    """The visual half of SRN (section 4.1.1)."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        first, second = dimensions.channels
        self.cnn = nn.Sequential(
            *(nn.Conv2d(3, first, 5, padding="same"), nn.MaxPool2d(3), nn.ReLU()),
            *(nn.Conv2d(first, second, 3, padding="same"), nn.MaxPool2d(3), nn.ReLU()),
        )
        self.f2c = Attention(second, 2 * dimensions.units, dimensions.units)
        self.horizontal = nn.LSTM(second, dimensions.units, batch_first=True)
        self.vertical = nn.LSTM(dimensions.units, dimensions.units, batch_first=True)
        self.size = second + dimensions.units

    def forward(self, keyframes: Tensor, captions: Tensor) -> Tensor:
        """(n, 3, height, width) and r^c, (n, d1), give [r_s^f, r_t^f], (n, size)."""
        primary = self.cnn(keyframes).permute(0, 2, 3, 1)  # pr^f: (n, p, q, channels)
        n, p, q, _ = primary.shape
        attended = self.f2c(primary.flatten(1, 2), captions).view(n, p, q, 1) * primary  # equation 1
        spatial = attended.sum(dim=(1, 2))
        # The weights sum to 1. Scaling them to average 1 keeps the LSTM's input from vanishing.
        rows = self.horizontal(attended.flatten(0, 1) * (p * q))[0][:, -1]
        temporal = self.vertical(rows.view(n, p, -1))[0][:, -1]
        return torch.cat([spatial, temporal], dim=1)


class MultiscaleFusion(nn.Module):
    """MPF (section 4.2)."""

    def __init__(self, segment_size: int, dimensions: Dimensions) -> None:
        super().__init__()
        self.scales = nn.ModuleList(
            nn.Conv1d(segment_size, dimensions.units, 2 * scale + 1, padding=scale) for scale in dimensions.scales
        )
        self.s2e = Attention(dimensions.units, 2 * dimensions.units, dimensions.units)

    def fuse(self, segments: Tensor, counts: Sequence[int]) -> Tensor:
        """Equation 2: (segments, size) gives fr^v, (segments, scales, d2). Past a video's ends lie zeros."""
        videos = pad_sequence(list(segments.split(list(counts))), batch_first=True).transpose(1, 2)
        fused = torch.stack([torch.relu(scale(videos)) for scale in self.scales], dim=1).permute(0, 3, 1, 2)
        return torch.cat(unpad_sequence(fused, torch.tensor(counts), batch_first=True))

    def select(self, fused: Tensor, exercises: Tensor) -> Tensor:
        """Equation 3: (segments, scales, d2) and (exercises, d1) give fr_att^v, (segments, exercises, d2)."""
        return self.s2e(fused.unsqueeze(1), exercises) @ fused


class ScoreLayer(nn.Module):
    """SSL (section 4.3)."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        self.hidden = JointLayer(dimensions.units, 2 * dimensions.units, dimensions.units)
        self.dropout = nn.Dropout(dimensions.dropout)
        self.output = nn.Linear(dimensions.units, 1)

    def forward(self, segments: Tensor, exercises: Tensor) -> Tensor:
        """Equation 4: (segments, exercises, d2) and (exercises, d1) give S_s, (segments, exercises)."""
        return torch.sigmoid(self.output(self.dropout(torch.relu(self.hidden(segments, exercises))))).squeeze(-1)


class Venet(nn.Module):
    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        self.dimensions = dimensions
        self.text = TextNetwork(dimensions)
        self.keyframe = KeyframeNetwork(dimensions)
        self.fusion = MultiscaleFusion(self.keyframe.size + 2 * dimensions.units, dimensions)
        self.score_layer = ScoreLayer(dimensions)
        for parameter in self.parameters():  # section 5.1.3 (4)
            nn.init.trunc_normal_(parameter, std=0.1, a=-0.2, b=0.2)

    def encode_videos(self, batch: VideoBatch) -> Tensor:
        """SRN, then the half of MPF that needs no exercise. A segment without a keyframe has zeros in its place."""
        captions = self.text(batch.words)
        visual = captions.new_zeros(len(captions), self.keyframe.size)
        if len(batch.keyframes):
            visual[batch.has_keyframe] = self.keyframe(batch.keyframes, captions[batch.has_keyframe])
        return self.fusion.fuse(torch.cat([visual, captions], dim=1), batch.segment_counts)

    def encode_exercises(self, words: Tensor) -> Tensor:
        return self.text(words)

    def forward(self, fused: Tensor, exercises: Tensor) -> Tensor:
        """Every encoded segment's score for every encoded exercise. A video's score is the mean over its segments."""
        return self.score_layer(self.fusion.select(fused, exercises), exercises)
