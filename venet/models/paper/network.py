"""The VENet network (section 4 of the paper), and its ablations (section 5.3.2)."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence, unpad_sequence

from venet.models.paper.blocks import (
    Attention,
    Dimensions,
    LstmText,
    Network,
    ScoreLayer,
    VideoBatch,
    keyframe_cnn,
    text_projection,
)


class KeyframeNetwork(nn.Module):
    """The visual half of SRN (section 4.1.1)."""

    def __init__(self, dimensions: Dimensions, without: Collection[str]) -> None:
        super().__init__()
        channels = dimensions.channels[1]
        units = dimensions.keyframe_units
        self.cnn = keyframe_cnn(dimensions)
        self.f2c = None if "f2c" in without else Attention(channels, 2 * dimensions.units, units)
        self.lstms = nn.ModuleList(
            [] if "hvlstm" in without else [nn.LSTM(size, units, batch_first=True) for size in (channels, units)]
        )
        self.size = channels + (units if self.lstms else 0)

    def forward(self, keyframes: Tensor, rows: Tensor, captions: Tensor) -> Tensor:
        """The keyframe of each of n segments and its r^c, (n, d1), give [r_s^f, r_t^f], (n, size)."""
        primary = self.cnn(keyframes).permute(0, 2, 3, 1)[rows]  # pr^f: (n, p, q, channels)
        n, p, q, _ = primary.shape
        if self.f2c:  # equation 1. The weights sum to 1. Scaling them to average 1 keeps the LSTM's input alive.
            primary = self.f2c(primary.flatten(1, 2), captions).view(n, p, q, 1) * (p * q) * primary
        spatial = primary.mean(dim=(1, 2))
        if not self.lstms:
            return spatial
        horizontal, vertical = self.lstms
        lines = horizontal(primary.flatten(0, 1))[0][:, -1]
        return torch.cat([spatial, vertical(lines.view(n, p, -1))[0][:, -1]], dim=1)


class Venet(Network):
    """VENet. `without` names what an ablation leaves out: frames, captions, f2c, hvlstm, s2e or mpf."""

    def __init__(self, dimensions: Dimensions, without: Collection[str] = ()) -> None:
        super().__init__(dimensions)
        units = dimensions.units
        self._has_captions = "captions" not in without
        self.text = LstmText(dimensions)
        self.keyframe = None if "frames" in without else KeyframeNetwork(dimensions, without)
        size = (self.keyframe.size if self.keyframe else 0) + 2 * units
        scales = (0,) if "mpf" in without else dimensions.scales
        self.scales = nn.ModuleList(nn.Conv1d(size, units, 2 * scale + 1, padding=scale) for scale in scales)
        self.s2e = Attention(units, 2 * units, units)
        self._has_s2e = not {"s2e", "mpf"} & set(without)
        self.score_layer = ScoreLayer(units, dimensions)

    def encode_videos(self, batch: VideoBatch) -> Tensor:
        return self.project_videos(self._fuse(self._segments(batch), batch.segment_counts))

    def encode_exercises(self, words: Tensor) -> Tensor:
        return self.project_exercises(self.text(words))

    def project_videos(self, fused: Tensor) -> Tensor:
        """fr^v through its halves of the first layers of S2E and SSL: (segments, 2, scales, d2)."""
        return torch.stack([self.s2e.w.of_a(fused), self.score_layer.hidden.of_a(fused)], dim=1)

    def project_exercises(self, exercises: Tensor) -> Tensor:
        """r^e through the other halves: (exercises, 2, d2)."""
        return torch.stack([self.s2e.w.of_b(exercises), self.score_layer.hidden.of_b(exercises)], dim=1)

    def forward(self, videos: Tensor, exercises: Tensor) -> Tensor:
        """Equations 3 and 4. S2E's weights sum to 1, so they can mix the scales after SSL's first layer."""
        (keys, values) = videos.unbind(1)
        (queries, biases) = exercises.unbind(1)
        if not self._has_s2e:
            return self.score_layer(values.mean(dim=1, keepdim=True) + biases)
        # tanh(x) is 2 sigmoid(2x) - 1, which is quicker, and a softmax ignores the constant.
        logits = torch.add((2 * keys).unsqueeze(2), queries, alpha=2).sigmoid_() @ (2 * self.s2e.v.weight[0])
        return self.score_layer(torch.baddbmm(biases, logits.softmax(dim=1).transpose(1, 2), values))

    @torch.no_grad()
    def start_as_distance(self) -> None:
        """Each scale of MPF starts as the mean of its segments' captions, and passes both signs through its ReLU."""
        if not self._has_captions:
            return
        projection = text_projection(self.dimensions)
        both_signs = torch.cat([projection, -projection]).unsqueeze(-1)
        for scale in self.scales:
            weight, bias = scale.parameters()
            weight.zero_()
            bias.zero_()
            weight[:, -projection.shape[1] :] = both_signs / weight.shape[-1]
        identity = torch.eye(len(projection))
        self.score_layer.start_as_distance(torch.cat([identity, -identity], dim=1), projection)

    def _segments(self, batch: VideoBatch) -> Tensor:
        """SRN. A segment without a keyframe has zeros in its place."""
        no_captions = batch.keyframes.new_zeros(len(batch.words), 2 * self.dimensions.units)
        captions = self.text(batch.words) if self._has_captions else no_captions
        if not self.keyframe:
            return captions
        visual = captions.new_zeros(len(captions), self.keyframe.size)
        is_shown = batch.keyframe_rows >= 0
        if len(batch.keyframes):
            seen = self.keyframe(batch.keyframes, batch.keyframe_rows[is_shown], captions[is_shown])
            visual[is_shown] = seen.to(visual)
        return torch.cat([visual, captions], dim=1)

    def _fuse(self, segments: Tensor, counts: Sequence[int]) -> Tensor:
        """MPF's equation 2: (segments, size) gives fr^v, (segments, scales, d2). Past a video's ends lie zeros."""
        videos = pad_sequence(list(segments.split(list(counts))), batch_first=True).transpose(1, 2)
        fused = torch.stack([torch.relu(scale(videos)) for scale in self.scales], dim=1).permute(0, 3, 1, 2)
        return torch.cat(unpad_sequence(fused, torch.tensor(counts), batch_first=True))
