"""Every network of the paper's Tables 3 and 4, by name."""

from collections.abc import Callable
from functools import partial

from torch import nn

from venet.models.paper.baselines import Abcnn, Cnn3d, EarlyFusion, JsFusion, MaLstm, SegmentMatcher, VideoMatcher
from venet.models.paper.blocks import CnnText, Dimensions, LstmText, Network
from venet.models.paper.network import Venet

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
