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

RATE, BOARD_SECONDS, BOARDS = 5, 30, 2


def write_clip(path: Path) -> None:
    random = np.random.default_rng(0)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"}, width=1920, height=1080)
        for _ in range(BOARDS):
            picture = np.zeros((1080, 1920, 3), np.uint8)
            for second in range(BOARD_SECONDS):
                text, place = (
                    "".join(random.choice(list("abxyz2345+="), 14)),
                    (30 + second % 3 * 620, 90 + second // 3 * 100),
                )
                cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 2, (255, 255, 255), 3)
                for _ in range(RATE):
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode(None))


def write_repeats(clip: Path, path: Path, repeats: int) -> None:
    with av.open(clip) as template, av.open(path, "w") as container:
        stream = container.add_stream_from_template(template.streams.video[0])
        for repeat in range(repeats):
            with av.open(clip) as source:
                for packet in (each for each in source.demux(video=0) if each.size):
                    offset = int(repeat * BOARDS * BOARD_SECONDS / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    container.mux(packet)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_clip(Path(folder, "clip.mp4"))
        for minutes in (20, 180):
            write_repeats(Path(folder, "clip.mp4"), lecture := Path(folder, "lecture.mp4"), minutes)
            segment = [Path(sys.executable).with_name("venet"), "segment", "--format", "csv", lecture]
            lines = subprocess.check_output(
                [sys.executable, Path(__file__).with_name("measure.py"), *segment], text=True
            )
            _, *scenes, cost = lines.splitlines()
            print(f"{minutes} minutes: {len(scenes)} scenes of {minutes * BOARDS}, {cost}", flush=True)
