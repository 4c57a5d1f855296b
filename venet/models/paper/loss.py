"""The training loss (section 4.4)."""

from collections.abc import Iterable

import torch
from torch import Tensor

MARGIN = 0.3  # mu
REGULARISATION = 0.0001  # lambda


def pairwise_hinge(similar: Tensor, dissimilar: Tensor, margin: float = MARGIN) -> Tensor:
    """Equation 5's double sum over one video's segments, for each similar and each dissimilar exercise.

    Scores shaped (segments, similar) and (segments, dissimilar) give (similar, dissimilar).
    """
    gaps = similar[:, None, :, None] - dissimilar[None, :, None, :]
    return torch.relu(margin - gaps).sum(dim=(0, 1))


def weight_penalty(parameters: Iterable[Tensor], strength: float = REGULARISATION) -> Tensor:
    """Equation 5's last term."""
    return strength * torch.stack([each.square().sum() for each in parameters if each.requires_grad]).sum()
