"""How much each part of the model counts. A weight of 0 leaves that part out, which is how it is ablated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The model's weights, chosen by the mean over all the courses of docs/benchmarks.md."""

    speaks_tex: bool = True
    whitening: float = 0.45
    """The power to which the spread along each direction is evened out. 0.5 makes all equal."""
    wording: float = 1.0
    """The ridge regression from an item's words to its meaning, beside `own_meaning`."""
    own_meaning: float = 0.4
    ridge_penalty: float = 3.0
    title_in_wording: float = 0.35
    body_in_meaning: float = 0.65
    links: float = 1.0
    siblings: float = 4.0
    """The other questions with the same title."""
    themes: float = 0.6
    """Latent semantic analysis of the wording, which needs no encoder."""
    neighbours_in_training: float = 0.7
    neighbours: float = 0.5
    wording_in_neighbours: float = 0.4
    hubness: float = 0.0
    best_segments: float = 0.0
    """This and `hubness` have no effect, since their parts gained nothing. Older checkpoints and programs give them."""
    context: float = 0.5
    half_trust_items: int = 10
    """With this many videos and titles, what is learned from them counts as much as the plain encoder."""
    adapter: float = 0.7
    """The trained layers on the encoder, beside 1 for the regression and the themes together."""
