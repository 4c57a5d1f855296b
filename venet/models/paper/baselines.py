"""The baselines of section 5.2. The paper gives each a sentence, so docs/how-it-works/paper.md says how we read it."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from venet.models.paper.blocks import (
    CnnText,
    Dimensions,
    LstmText,
    Network,
    ScoreLayer,
    VideoBatch,
    keyframe_cnn,
    text_projection,
)
from venet.models.paper.network import Venet

# The models that compare two sequences step by step see each as a few stretches, so that all pairs can be scored.
VIDEO_STRETCHES = 8
EXERCISE_STRETCHES = 4
PAIR_UNITS = 32


class MaLstm(Network):
    """One LSTM reads both texts, and the score falls with the Manhattan distance between them."""

    knows_segments = False

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__(dimensions)
        self.text = LstmText(dimensions)

    def encode_videos(self, batch: VideoBatch) -> Tensor:
        return self.text(batch.whole_words())

    def encode_exercises(self, words: Tensor) -> Tensor:
        return self.text(words)

    def forward(self, videos: Tensor, exercises: Tensor) -> Tensor:
        # Over 200 numbers the plain distance is so large that its exponential has no gradient.
        return torch.exp(-(videos.unsqueeze(1) - exercises).abs().sum(dim=-1) / videos.shape[-1] ** 0.5)


class SegmentMatcher(Network):
    """DeepLSTM (Seg) and TextCNN (Seg): one text network for both sides, then SSL."""

    def __init__(self, dimensions: Dimensions, text: type[LstmText | CnnText], more_video_size: int = 0) -> None:
        super().__init__(dimensions)
        self.text = text(dimensions)
        self.score_layer = ScoreLayer(2 * dimensions.units + more_video_size, dimensions)

    def encode_videos(self, batch: VideoBatch) -> Tensor:
        return self.score_layer.hidden.of_a(self._video_features(batch))

    def encode_exercises(self, words: Tensor) -> Tensor:
        return self.score_layer.hidden.of_b(self.text(words))

    def forward(self, videos: Tensor, exercises: Tensor) -> Tensor:
        return self.score_layer(videos.unsqueeze(1) + exercises)

    def start_as_distance(self) -> None:
        projection = text_projection(self.dimensions)
        more_video_size = self.score_layer.hidden.of_a.in_features - projection.shape[1]
        self.score_layer.start_as_distance(nn.functional.pad(projection, (0, more_video_size)), projection)

    def _video_features(self, batch: VideoBatch) -> Tensor:
        return self.text(batch.words if self.knows_segments else batch.whole_words())


class VideoMatcher(SegmentMatcher):
    """DeepLSTM and TextCNN."""

    knows_segments = False


class Cnn3d(VideoMatcher):
    """DeepLSTM, with a 3D convolution over the video's keyframes."""

    def __init__(self, dimensions: Dimensions) -> None:
        first, second = dimensions.channels
        super().__init__(dimensions, LstmText, second)
        self.cnn = nn.Sequential(
            *(nn.Conv3d(3, first, (3, 5, 5), padding="same"), nn.MaxPool3d((1, 3, 3)), nn.ReLU()),
            *(nn.Conv3d(first, second, 3, padding="same"), nn.MaxPool3d((1, 3, 3)), nn.ReLU()),
        )

    def _video_features(self, batch: VideoBatch) -> Tensor:
        said = super()._video_features(batch)
        seen = said.new_zeros(len(said), self.dimensions.channels[1])
        for video, rows in enumerate(batch.keyframe_rows.split(batch.segment_counts)):
            if len(shown := rows[rows >= 0].unique_consecutive()):
                seen[video] = self.cnn(batch.keyframes[shown].transpose(0, 1)).mean(dim=(1, 2, 3))
        return torch.cat([said, seen], dim=1)


class Abcnn(Network):
    """ABCNN-2: how well each position matches the other text weights the pooling of the convolution's output."""

    knows_segments = False

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__(dimensions)
        self.text = CnnText(dimensions)
        self.output = nn.Linear(1, 1)

    def encode_videos(self, batch: VideoBatch) -> Tensor:
        return self.text.stretches(batch.whole_words(), VIDEO_STRETCHES)

    def encode_exercises(self, words: Tensor) -> Tensor:
        return self.text.stretches(words, EXERCISE_STRETCHES)

    def forward(self, videos: Tensor, exercises: Tensor) -> Tensor:
        dots = torch.einsum("vid,ejd->veij", videos, exercises)
        in_video = videos @ videos.mT
        in_exercise = exercises @ exercises.mT
        squares = in_video.diagonal(0, 1, 2)[:, None, :, None] + in_exercise.diagonal(0, 1, 2)[None, :, None, :]
        attention = 1 / (1 + (squares - 2 * dots).clamp(min=1e-6).sqrt())
        left = attention.sum(dim=3)
        right = attention.sum(dim=2)
        # The cosine of the two pooled vectors, from products that are already known.
        product = (left.unsqueeze(3) * dots * right.unsqueeze(2)).sum(dim=(2, 3))
        video_sizes = ((left @ in_video) * left).sum(dim=2)
        exercise_sizes = (torch.einsum("vej,ejk->vek", right, in_exercise) * right).sum(dim=2)
        cosine = product / (video_sizes * exercise_sizes).clamp(min=1e-9).sqrt()
        return torch.sigmoid((4 + self.output.weight[0]) * cosine + self.output.bias)


class _SeeingNetwork(Network):
    """A baseline that reads each segment as its caption beside its keyframe."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__(dimensions)
        self.text = LstmText(dimensions)
        self.cnn = keyframe_cnn(dimensions)
        self.segment_size = 2 * dimensions.units + dimensions.channels[1]

    def _segments(self, batch: VideoBatch) -> Tensor:
        said = self.text(batch.words)
        seen = said.new_zeros(len(batch.keyframes) + 1, self.dimensions.channels[1])  # row -1 stays zeros
        if len(batch.keyframes):
            seen[:-1] = self.cnn(batch.keyframes).mean(dim=(2, 3))
        return torch.cat([said, seen[batch.keyframe_rows]], dim=1)


class JsFusion(_SeeingNetwork):
    """A gated product of each position in the video with each in the exercise, read by a gated convolution."""

    knows_segments = False

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__(dimensions)
        self.of_video = nn.Linear(self.segment_size, PAIR_UNITS)
        self.of_exercise = nn.Linear(2 * dimensions.units, PAIR_UNITS)
        self.joint = nn.Linear(PAIR_UNITS, PAIR_UNITS + 1)
        self.decoder = nn.Conv2d(PAIR_UNITS, PAIR_UNITS + 1, 2, stride=2)
        self.output = nn.Linear(PAIR_UNITS, 1)

    def encode_videos(self, batch: VideoBatch) -> Tensor:
        videos = self.of_video(self._segments(batch)).split(batch.segment_counts)
        return torch.stack([nn.functional.adaptive_avg_pool1d(each.T, VIDEO_STRETCHES).T for each in videos])

    def encode_exercises(self, words: Tensor) -> Tensor:
        return self.of_exercise(self.text.stretches(words, EXERCISE_STRETCHES))

    def forward(self, videos: Tensor, exercises: Tensor) -> Tensor:
        videos, exercises = (nn.functional.layer_norm(each, [PAIR_UNITS]) for each in (videos, exercises))
        joint = _gated(self.joint(videos[:, None, :, None] * exercises[None, :, None])).flatten(0, 1)
        decoded = _gated(self.decoder(joint.permute(0, 3, 1, 2)).permute(0, 2, 3, 1))
        return torch.sigmoid(self.output(decoded.mean(dim=(1, 2)))).view(len(videos), len(exercises))


class EarlyFusion(_SeeingNetwork):
    """A second LSTM reads the exercise, and is given the segment at every step."""

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__(dimensions)
        self.of_segment = nn.Linear(self.segment_size, 4 * PAIR_UNITS)
        self.of_exercise = nn.Linear(2 * dimensions.units, 4 * PAIR_UNITS, bias=False)
        self.of_state = nn.Linear(PAIR_UNITS, 4 * PAIR_UNITS, bias=False)
        self.output = nn.Linear(PAIR_UNITS, 1)

    def encode_videos(self, batch: VideoBatch) -> Tensor:
        return self.of_segment(self._segments(batch))

    def encode_exercises(self, words: Tensor) -> Tensor:
        return self.of_exercise(self.text.stretches(words, EXERCISE_STRETCHES))

    def forward(self, videos: Tensor, exercises: Tensor) -> Tensor:
        state = cell = videos.new_zeros(1, 1, PAIR_UNITS)
        for step in exercises.unbind(1):
            gates = (videos.unsqueeze(1) + step + self.of_state(state)).sigmoid_()
            write, keep, show, new = gates.chunk(4, dim=-1)
            cell = keep * cell + write * (2 * new - 1)
            state = show * cell.tanh()
        return torch.sigmoid(self.output(state)).squeeze(-1)


def _gated(features: Tensor) -> Tensor:
    """The features, weighted by a gate that the last of them holds."""
    return features[..., :-1].relu() * features[..., -1:].sigmoid()


NETWORKS: dict[str, Callable[[Dimensions], Network]] = {
    "malstm": MaLstm,
    "deeplstm": partial(VideoMatcher, text=LstmText),
    "abcnn": Abcnn,
    "textcnn": partial(VideoMatcher, text=CnnText),
    "deeplstm-seg": partial(SegmentMatcher, text=LstmText),
    "textcnn-seg": partial(SegmentMatcher, text=CnnText),
    "textual-venet": partial(Venet, without=["frames"]),
    "3dcnn": Cnn3d,
    "jsfusion": JsFusion,
    "earlyfusion": EarlyFusion,
    "venet": Venet,
    "visual-venet": partial(Venet, without=["captions"]),
    **{f"venet-no-{part}": partial(Venet, without=[part]) for part in ("f2c", "s2e", "hvlstm", "mpf")},
}


def new_network(name: str, dimensions: Dimensions) -> Network:
    network = NETWORKS[name](dimensions)
    if dimensions.reads_phrases:
        network.start_as_distance()
        return network
    for parameter in network.parameters():  # section 5.1.3 (4)
        nn.init.trunc_normal_(parameter, std=0.1, a=-0.2, b=0.2)
    network.text.adjust_first_weights()
    return network
