"""The course's nearest videos. A lesson has several, and a link that holds for one as a rule holds for the others."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from venet.models.plus.recipe import Recipe
from venet.vectors import blocks, unit

COUNT, VIDEOS_PER_NEIGHBOUR, TEMPERATURE = 6, 20, 0.1
SAME_COSINE = 0.999


@dataclass(frozen=True)
class Neighbours:
    """The places and wording of the videos among which an item's nearest are found."""

    videos: np.ndarray
    hubness: np.ndarray
    """It has no effect. Older programs give it."""
    wording_by_term: sparse.csr_matrix

    @classmethod
    def among(cls, videos: np.ndarray, wording: sparse.csr_matrix) -> Self:
        return cls(videos, np.empty(0), wording.T.tocsr())

    def mean(self, places: np.ndarray, wording: sparse.csr_matrix, recipe: Recipe) -> np.ndarray:
        """For each place, the weighted mean of its nearest videos. In a very small course there are none."""
        count = min(COUNT, len(self.videos) // VIDEOS_PER_NEIGHBOUR)
        means = np.zeros_like(places)
        if not count:
            return means
        for rows in blocks(len(places)):
            cosines = places[rows] @ self.videos.T
            bonuses = recipe.wording_in_neighbours * (wording[rows] @ self.wording_by_term).toarray()
            nearness = cosines + bonuses
            nearness[cosines > SAME_COSINE] = -2  # a video is not its own neighbour
            nearest = np.sort(np.argpartition(-nearness, count, axis=1)[:, :count])
            # Taken again one by one, since the last digit of a matrix product depends on the other rows.
            chosen = self.videos[nearest]
            exact = (chosen * places[rows, None]).sum(axis=2)
            exact = np.where(exact > SAME_COSINE, -2, exact + np.take_along_axis(bonuses, nearest, axis=1))
            weights = np.exp(exact / TEMPERATURE)
            means[rows] = unit((weights[:, :, None] * chosen).sum(axis=1))
        return means * places.any(axis=1, keepdims=True)
