"""Scene boundaries: F1 and CPU time of `venet segment`, the paper's literal ABM and, if installed, PySceneDetect.

    python -m benchmarks.scenes FOLDER [--ours-only]

FOLDER holds videos and a boundaries.csv of file, time_s and kind. A kind of `none` marks a video without a cut, and
a cut at a `scroll_minor` is neither right nor wrong.
"""

import csv
import importlib.util
import os
import subprocess
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import av
import cv2
import numpy as np
import typer

from benchmarks.measure import VENET

TOLERANCE_SECONDS = 3

Cuts = dict[str, list[float]]


def decode(paths: list[Path]) -> Cuts:
    for path in paths:
        with av.open(str(path)) as container:
            container.streams.video[0].codec_context.thread_count = 1
            for _ in container.decode(video=0):
                pass
    return {}


def venet_segment(paths: list[Path]) -> Cuts:
    command = [VENET, "segment", "--format", "csv", *map(str, paths)]
    cuts = defaultdict(list)
    for row in csv.DictReader(subprocess.check_output(command, text=True).splitlines()):
        if row["segment_index"] != "0":
            cuts[row["video_id"]].append(float(row["start_seconds"]))
    return cuts


def venet_segment_each(paths: list[Path]) -> Cuts:
    return {path.stem: venet_segment([path])[path.stem] for path in paths}


def literal_abm(paths: list[Path]) -> Cuts:
    return {path.stem: _literal_cuts(path) for path in paths}


def pyscenedetect(paths: list[Path]) -> Cuts:
    from scenedetect import AdaptiveDetector, detect

    found = {path.stem: detect(str(path), AdaptiveDetector(), backend="pyav") for path in paths}
    return {name: [start.seconds for start, _ in scenes[1:]] for name, scenes in found.items()}


def _literal_cuts(path: Path) -> list[float]:
    """One grey frame a second, 8 by 8 blocks, and each block that is not flat sought in the whole keyframe."""
    frames: list[np.ndarray] = []
    with av.open(str(path)) as container:
        container.streams.video[0].codec_context.thread_count = 1
        for frame in container.decode(video=0):
            if frame.time >= len(frames):
                width = min(640, frame.width)
                frames.append(frame.reformat(width, frame.height * width // frame.width, "gray").to_ndarray())
    keyframe = frames[-1]
    cuts = []
    for second in reversed(range(len(frames) - 1)):
        blocks = [block for row in np.array_split(frames[second], 8) for block in np.array_split(row, 8, axis=1)]
        scores = [cv2.matchTemplate(keyframe, each, cv2.TM_CCOEFF_NORMED).max() for each in blocks if each.std() > 4]
        if scores and np.mean(np.array(scores) < 0.8) > 0.3:
            keyframe = frames[second]
            cuts.append(second + 1.0)
    return cuts[::-1]


def count_errors(cuts: Cuts, labels: list[dict[str, str]]) -> tuple[int, int, int]:
    """Found, false and missed cuts."""
    found = false = 0
    left = [row for row in labels if row["kind"] != "none"]
    for video, times in cuts.items():
        for time in times:
            own = [row for row in left if Path(row["file"]).stem == video]
            near = [row for row in own if abs(float(row["time_s"]) - time) <= TOLERANCE_SECONDS]
            if wanted := [row for row in near if row["kind"] != "scroll_minor"]:
                left.remove(min(wanted, key=lambda row: abs(float(row["time_s"]) - time)))
                found += 1
            elif not near:
                false += 1
    return found, false, sum(row["kind"] != "scroll_minor" for row in left)


def timed(method: Callable[[list[Path]], Cuts], paths: list[Path]) -> tuple[Cuts, float]:
    before = sum(os.times()[:4])
    return method(paths), sum(os.times()[:4]) - before


def read_labels(folder: Path) -> list[dict[str, str]]:
    with (folder / "boundaries.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def f1_of(found: int, false: int, missed: int) -> float:
    return 2 * found / (2 * found + false + missed)


def main(folder: Path, ours_only: bool = False) -> None:
    cv2.setNumThreads(1)
    labels = read_labels(folder)
    paths = sorted({folder / row["file"] for row in labels})
    decoding = timed(decode, paths)[1]
    print(f"decoding every frame: {decoding:.1f} CPU s")
    methods = [venet_segment, venet_segment_each, literal_abm]
    methods += [pyscenedetect] if importlib.util.find_spec("scenedetect") else []
    for method in [venet_segment] if ours_only else methods:
        cuts, seconds = timed(method, paths)
        found, false, missed = count_errors(cuts, labels)
        f1 = f1_of(found, false, missed)
        print(f"{method.__name__}: F1 {f1:.2f}, {found=}, {false=}, {missed=}, {seconds / decoding:.2f} decodes")


if __name__ == "__main__":
    typer.run(main)
