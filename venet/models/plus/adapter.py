"""Training the adapter: two linear layers on the frozen encoder, one for titles and one for bodies.

It learns to tell which title goes with which body, and which exercises go with which video.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from venet.models.content import Links
from venet.neural.batches import BatchSize
from venet.neural.torch_devices import choose_device, mixed_precision

STEPS = {"cpu": 200, "cuda": 600}
"""A step costs the same in a course of any size."""
LEARNING_RATE_BY_STEPS = 0.4
"""Over more steps, each is smaller. That leaves less noise, and the layers stray no further from the encoder."""
LOGIT_SCALE = 12.0
DROPOUT = 0.2
ITEMS_PER_STEP = 512
PAIRS_PER_ITEM = 0.375
PARTS_PER_BODY = 3
WRONG_COSINE = 0.4
"""A pair that a reviewer has marked as wrong is pushed below this."""


class DocumentVectors(NamedTuple):
    """The whitened vectors of the documents. A missing title is zeros."""

    titles: np.ndarray
    bodies: np.ndarray
    parts: Sequence[np.ndarray]
    """For each document, a row for each segment or question."""


def train_adapter(
    documents: DocumentVectors, links: Links, wrong: Links, body_weight: float, seed: int, device: str
) -> np.ndarray:
    """The layer for titles and the one for bodies. `links` and `wrong` join documents, by their positions."""
    chosen = choose_device(device)
    training = AdapterTraining(documents, links, wrong, body_weight, seed, chosen)
    steps = STEPS.get(chosen.type, STEPS["cuda"])
    size = BatchSize(ITEMS_PER_STEP)
    optimiser = torch.optim.Adam([training.layers], LEARNING_RATE_BY_STEPS / steps)
    for _ in range(steps):
        size.run(training.find_gradient)
        optimiser.step()
    return training.layers.detach().cpu().numpy()


class AdapterTraining:
    """The adapter's losses on random draws from a course."""

    def __init__(
        self,
        documents: DocumentVectors,
        links: Links,
        wrong: Links,
        body_weight: float,
        seed: int,
        device: torch.device,
    ) -> None:
        self._documents = documents
        self._body_weight = body_weight
        self._device = device
        self._random = np.random.default_rng(seed)
        self._with_both = np.flatnonzero(documents.titles.any(axis=1) & documents.bodies.any(axis=1))
        self._links = links
        self._linked_pairs = _pairs(links)
        self._wrong_pairs = _pairs(wrong)
        self.layers = torch.eye(documents.titles.shape[1], device=device).repeat(2, 1, 1).requires_grad_()

    def find_gradient(self, item_count: int) -> None:
        """Set the gradient from one draw. A few links or reviews count for little, since they fill few of its pairs."""
        self.layers.grad = None
        pair_count = max(1, round(PAIRS_PER_ITEM * item_count))
        with mixed_precision(self._device):
            loss = self._title_loss(self._draw(self._with_both, item_count))
            if len(self._linked_pairs):
                loss = loss + self._link_loss(*self._draw(self._linked_pairs, pair_count).T) / pair_count
            if len(self._wrong_pairs):
                loss = loss + self._wrong_loss(*self._draw(self._wrong_pairs, pair_count).T) / pair_count
        loss.backward()

    def _title_loss(self, items: np.ndarray) -> Tensor:
        """Titles against bodies. A body is shown as a few of its parts, so the layer also serves a single segment."""
        parts = self._documents.parts
        fractions = self._random.random((len(items), PARTS_PER_BODY))
        some_parts = [
            parts[item][(own * len(parts[item])).astype(int)] for item, own in zip(items, fractions, strict=True)
        ]
        titles, bodies = self._adapted(self._documents.titles[items], np.array(some_parts, np.float32).sum(axis=1))
        return _info_nce(titles, bodies, torch.eye(len(items), device=self._device)) / len(items)

    def _link_loss(self, videos: np.ndarray, exercises: np.ndarray) -> Tensor:
        is_linked = np.array([np.isin(exercises, self._links[video], kind="sort") for video in videos])
        return _info_nce(self._whole(videos), self._whole(exercises), self._tensor(is_linked))

    def _wrong_loss(self, videos: np.ndarray, exercises: np.ndarray) -> Tensor:
        cosines = (self._whole(videos) * self._whole(exercises)).sum(dim=1)
        return (cosines - WRONG_COSINE).relu().sum()

    def _whole(self, items: np.ndarray) -> Tensor:
        titles, bodies = self._adapted(self._documents.titles[items], self._documents.bodies[items])
        return functional.normalize(titles + self._body_weight * bodies)

    def _adapted(self, titles: np.ndarray, bodies: np.ndarray) -> tuple[Tensor, Tensor]:
        is_kept = self._random.random((2, *titles.shape), np.float32) >= DROPOUT
        adapted = functional.normalize(self._tensor(np.stack([titles, bodies]) * is_kept) @ self.layers, dim=2)
        adapted_titles, adapted_bodies = adapted
        return adapted_titles, adapted_bodies

    def _draw(self, rows: np.ndarray, count: int) -> np.ndarray:
        return self._random.choice(rows, min(count, len(rows)), replace=False)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._device)


def _info_nce(first: Tensor, second: Tensor, is_pair: Tensor) -> Tensor:
    """InfoNCE in both directions, summed over the items. An item may have several right partners."""
    logits = LOGIT_SCALE * (first @ second.T).float()
    losses = [(logits.log_softmax(side) * is_pair).sum(side) / is_pair.sum(side) for side in (0, 1)]
    return -torch.cat(losses).sum()


def _pairs(links: Links) -> np.ndarray:
    return np.array([(video, each) for video, partners in sorted(links.items()) for each in partners], int)
