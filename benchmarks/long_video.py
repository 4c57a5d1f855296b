"""Time and memory of `venet segment` on generated 1080p lectures of 20 minutes and three hours. Linux only.

    python -m benchmarks.long_video

A line is written each second and the board is cleared each half minute. There are 5 frames a second.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks import measure

RATE = 5
BOARD_SECONDS = 30
BOARDS = 2
LECTURE_MINUTES = (20, 180)


def write_clip(path: Path) -> None:
    random = np.random.default_rng(0)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"}, width=1920, height=1080)
        for _ in range(BOARDS):
            picture = np.zeros((1080, 1920, 3), np.uint8)
            for second in range(BOARD_SECONDS):
                text = "".join(random.choice(list("abxyz2345+="), 14))
                corner = (30 + second % 3 * 620, 90 + second // 3 * 100)
                cv2.putText(picture, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 2, (255, 255, 255), 3)
                for _ in range(RATE):
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode(None))


def write_repeats(clip: Path, path: Path, repeats: int) -> None:
    with av.open(clip) as template, av.open(path, "w") as container:
        stream = container.add_stream_from_template(template.streams.video[0])
        for repeat in range(repeats):
            with av.open(clip) as source:
                for packet in (each for each in source.demux(video=0) if each.size):
                    assert packet.pts is not None and packet.dts is not None
                    offset = int(repeat * BOARDS * BOARD_SECONDS / packet.time_base)
                    packet.pts += offset
                    packet.dts += offset
                    packet.stream = stream
                    container.mux(packet)


def main(folder: Path) -> None:
    clip = folder / "clip.mp4"
    lecture = folder / "lecture.mp4"
    write_clip(clip)
    for minutes in LECTURE_MINUTES:
        write_repeats(clip, lecture, minutes)
        command = [sys.executable, measure.__file__, measure.VENET, "segment", "--format", "csv", str(lecture)]
        _, *scenes, cost = subprocess.check_output(command, text=True).splitlines()
        print(f"{minutes} minutes: {len(scenes)} scenes of {minutes * BOARDS}, {cost}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
