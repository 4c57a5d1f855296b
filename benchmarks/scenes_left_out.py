"""Scene boundaries of each real video, with thresholds that were chosen without it.

    python -m benchmarks.scenes_left_out REAL_FOLDER GENERATED_FOLDER

The thresholds are those with the best F1 on the other real videos and the generated ones together.
"""

import sys
from contextlib import ExitStack
from io import BytesIO
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.scenes import count_errors, f1_of, read_labels
from venet.video.container import Decoder, open_media, picture_stream
from venet.video.cuts import find_cuts
from venet.video.samples import Samples
from venet.video.scenes import AbmSettings

CHOICES = (
    [{"blocks.MIN_LOST_CELLS": cells, "cuts.MIN_LOST_CELLS": cells} for cells in (4, 6, 8)],
    [{"blocks.REWRITTEN_CELLS": cells, "blocks.REWRITTEN_SHARE": cells / 100} for cells in (4, 6, 12)],
    [{"motion.INSET_TIME_SHARE": share} for share in (0.1, 0.2)],
)


def errors_by_choice(path: Path, labels: list[dict[str, str]]) -> list[tuple[int, int, int]]:
    samples = Samples(BytesIO())
    with open_media(path) as container:
        stream = picture_stream(container)
        assert stream is not None
        decoder = Decoder(container, stream)
        samples.collect(decoder)
    errors = []
    for choice in product(*CHOICES):
        with ExitStack() as patches:
            for name, value in (item for values in choice for item in values.items()):
                patches.enter_context(patch(f"venet.video.{name}", value))
            _, *cuts = find_cuts(samples, decoder.end_seconds, AbmSettings())
        own_labels = [row for row in labels if row["file"] == path.name]
        errors.append(count_errors({path.stem: [cut.start_seconds for cut in cuts]}, own_labels))
    return errors


def errors_by_video(folder: Path) -> np.ndarray:
    """Shaped (videos, choices, the three counts)."""
    labels = read_labels(folder)
    return np.array([errors_by_choice(folder / name, labels) for name in sorted({row["file"] for row in labels})])


def main(real_folder: Path, generated_folder: Path) -> None:
    real, generated = errors_by_video(real_folder), errors_by_video(generated_folder)
    everything = real.sum(axis=0) + generated.sum(axis=0)
    left_out = []
    for own in real:
        best = np.argmax([f1_of(*counts) for counts in everything - own])
        left_out.append(own[best])
    found, false, missed = np.sum(left_out, axis=0).tolist()
    print(f"F1 {f1_of(found, false, missed):.2f}, {found=}, {false=}, {missed=}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
