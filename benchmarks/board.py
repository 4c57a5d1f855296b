"""CPU time a keyframe: our reading of the board, beside RapidOCR's defaults.

OMP_NUM_THREADS=1 python -m benchmarks.board LAKE
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from rapidocr import RapidOCR

from venet.board.ocr import read_board


def report(name: str, read: Callable[[Path], object], keyframes: list[Path]) -> None:
    read(keyframes[0])  # loads the models
    seconds = []
    for path in keyframes:
        started = time.process_time()
        read(path)
        seconds.append(time.process_time() - started)
    print(f"{name}: mean {np.mean(seconds):.2f}, most {max(seconds):.2f} CPU s on {len(keyframes)} keyframes")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    found = sorted(Path(sys.argv[1]).rglob("*.jpg"))
    report("venet", read_board, found)
    report("RapidOCR's defaults", RapidOCR(params={"Global.log_level": "error"}), found)
