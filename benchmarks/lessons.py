"""Generated lessons whose scene boundaries are known, for `benchmarks.scenes`.

    python -m benchmarks.lessons FOLDER [--count 8] [--seed 0]

It writes `count` lessons of each kind, and their boundaries.csv. Sizes, colours, fonts, pace and compression vary.
"""

import csv
from collections.abc import Iterator
from itertools import count as counting
from pathlib import Path

import av
import cv2
import numpy as np
import typer

WIDTH, HEIGHT = 640, 360
RATE = 6
FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX, cv2.FONT_HERSHEY_TRIPLEX)
PENS = ((80, 230, 250), (240, 120, 240), (250, 220, 90), (120, 240, 120), (240, 240, 240), (60, 140, 250))

Picture = np.ndarray
Colour = tuple[int, ...]
Step = Picture | str
"""A frame, or the kind of the boundary that starts with the next frame."""


class Author:
    """Makes up one lesson."""

    def __init__(self, seed: list[int]) -> None:
        self._random = np.random.default_rng(seed)

    def number(self, least: float, most: float) -> float:
        return self._random.uniform(least, most)

    def whole(self, least: int, most: int) -> int:
        return int(self._random.integers(least, most + 1))

    def words(self, least: int, most: int) -> str:
        letters = list("eeeettaaooiinnsshrdlcumwfgypb")
        words = ("".join(self._random.choice(letters, self.whole(2, 9))) for _ in range(self.whole(least, most)))
        return " ".join(words).capitalize()

    def pause(self, picture: Picture, least: float, most: float) -> list[Picture]:
        return [picture.copy()] * round(RATE * self.number(least, most))

    def blotches(self, height: int, width: int, grain: int) -> Picture:
        coarse = self._random.integers(0, 255, (2 + height // grain, 2 + width // grain, 3), np.uint8)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)

    def board(self) -> Iterator[Step]:
        watermark = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        cv2.putText(watermark, self.words(2, 2), (8, HEIGHT - 8), FONTS[0], 0.4, (130, 130, 130), 1, cv2.LINE_AA)
        return (step if isinstance(step, str) else np.maximum(step, watermark) for step in self._handwriting())

    def _handwriting(self) -> Iterator[Step]:
        """Handwriting appears stroke by stroke. The board is scrolled a little, scrolled away, or cleared."""
        page = np.zeros((8 * HEIGHT, WIDTH, 3), np.uint8)
        line_height = self.whole(36, 60)
        thickness = self.whole(1, 2)
        top = ink_from = 0
        for scene in range(self.whole(3, 4)):
            if scene and self.number(0, 1) < 0.35:
                yield "slide_change"
                page[:] = 0
                ink_from = top
            elif scene:
                yield "scroll_away"
                kept = self.whole(0, line_height)  # the last line may stay in view
                yield from self._scroll(page, top, ink_from - kept)
                top = ink_from - kept
                ink_from += 10
            yield from self.pause(page[top : top + HEIGHT], 0.5, 3)
            for _ in range(self.whole(4, HEIGHT // line_height + 1)):
                if ink_from + line_height > top + HEIGHT:
                    yield "scroll_minor"
                    yield from self._scroll(page, top, top + line_height)
                    top += line_height
                yield from self._write(page, top, ink_from, line_height, thickness)
                ink_from += line_height

    def _scroll(self, page: Picture, start: int, end: int) -> Iterator[Picture]:
        for top in np.linspace(start, end, self.whole(3, 14)).astype(int)[1:]:
            yield from self.pause(page[top : top + HEIGHT], *((0.4, 1) if self.number(0, 1) < 0.15 else (0.17, 0.17)))

    def _write(self, page: Picture, top: int, line_top: int, line_height: int, thickness: int) -> Iterator[Picture]:
        pen = PENS[self.whole(0, len(PENS) - 1)]
        left = self.whole(10, 150)
        size = line_height * 0.55
        for _ in range(self.whole(6, int((WIDTH - left) / size / 0.8))):
            turns = self._random.uniform(0, size, (self.whole(3, 5), 1, 2)) * [0.7, 1] + [left, line_top + 8]
            stroke = cv2.resize(turns, (1, 24), interpolation=cv2.INTER_CUBIC).astype(np.int32)
            cv2.polylines(page, [stroke], False, pen, thickness, cv2.LINE_AA)
            left += round(0.8 * size)
            frame = page[top : top + HEIGHT].copy()
            cv2.drawMarker(frame, (left, line_top - top + self.whole(5, 25)), (255, 255, 255), markerSize=9)
            yield from self.pause(frame, 0.17, 0.5)
        yield from self.pause(frame, 0, 3)

    def slides(self, builds: bool = False) -> Iterator[Step]:
        """With `builds`, bullets and pictures appear one by one. Some slides keep the title of the one before."""
        template, ink = self._template()
        font = FONTS[self.whole(0, 3)]
        size = self.number(0.42, 0.7)
        fade = self.whole(0, 1) * self.whole(2, 5)
        title = ""
        shown: Picture | None = None
        for _ in range(self.whole(5, 7)):
            title = title if title and self.number(0, 1) < 0.25 else self.words(1, 3)
            slide = template.copy()
            cv2.putText(slide, title, (36, 46), font, 1.45 * size, ink, 2, cv2.LINE_AA)
            states = [slide.copy()]
            has_picture = self.number(0, 1) < 0.35
            for line in range(self.whole(1, 6)):
                bullet = self.words(2, 3 if has_picture else 7)
                baseline = round(105 + 56 * size * line)
                cv2.circle(slide, (42, baseline - 4), 3, ink, -1)
                cv2.putText(slide, bullet, (54, baseline), font, size, ink, 1, cv2.LINE_AA)
                states.append(slide.copy())
            if has_picture:
                slide[110:290, 380:610] = self.blotches(180, 230, self.whole(6, 30))
                states.append(slide)
            if shown is not None:
                yield "slide_change"
            for state in states[self.whole(0, 1) :] if builds else states[-1:]:
                if shown is not None:
                    for share in np.linspace(0, 1, fade + 2)[1:-1]:
                        yield cv2.addWeighted(shown, 1 - share, state, share, 0)
                shown = state
                yield from self.pause(state, *((1.5, 5) if builds else (4, 14)))
            yield from self.pause(state, 2, 4)

    def builds(self) -> Iterator[Step]:
        return self.slides(builds=True)

    def _template(self) -> tuple[Picture, Colour]:
        is_dark = self.number(0, 1) < 0.3
        accent = tuple(self.whole(90, 200) for _ in range(3))
        template = np.full((HEIGHT, WIDTH, 3), self.whole(10, 50) if is_dark else self.whole(225, 255), np.uint8)
        ink = (235, 235, 235) if is_dark else (self.whole(0, 70),) * 3
        if self.whole(0, 1):
            template[:64] = accent
        if self.whole(0, 1):
            cv2.putText(template, self.words(5, 8), (20, HEIGHT - 12), FONTS[0], 0.4, accent, 1, cv2.LINE_AA)
            template[8:56, -70:-10] = self.blotches(48, 60, 5)
        return template, ink

    def speaker(self) -> Iterator[Step]:
        """Slides, beside someone who sways, gestures and at times keeps still."""
        width = self.whole(130, 290)
        height = HEIGHT if self.whole(0, 1) else width * 3 // 4
        room = cv2.blur(self.blotches(height, width, self.whole(8, 40)), (3, 3))
        body = self.blotches(height, width, self.whole(5, 14))
        outline = np.zeros((height, width), np.uint8)
        cv2.ellipse(outline, (width // 2, height // 3), (width // 7, height // 6), 0, 0, 360, 1, -1)
        cv2.ellipse(outline, (width // 2, height), (width // 3, height // 2), 0, 0, 360, 1, -1)
        slide_size = (WIDTH - width, (WIDTH - width) * 3 // 4)
        is_left = self.whole(0, 1)
        offset = np.zeros(2)
        liveliness = self.number(0.5, 4)
        stillness = self.number(0.1, 0.7)
        is_still = False
        frames = counting()
        for step in self.slides(builds=bool(self.whole(0, 1))):
            if isinstance(step, str):
                yield step
                continue
            if next(frames) % (2 * RATE) == 0:
                is_still = self.number(0, 1) < stillness
            offset = 0.97 * offset + self._random.normal(0, 0.1 if is_still else liveliness, 2) * [1, 0.3]
            shift = np.column_stack([np.eye(2), offset])
            moved_body, moved_outline = (cv2.warpAffine(each, shift, (width, height)) for each in (body, outline))
            frame = np.zeros_like(step)
            slide = cv2.resize(step, (slide_size[0], min(HEIGHT, slide_size[1])), interpolation=cv2.INTER_AREA)
            frame[: len(slide), : slide_size[0]] = slide
            frame[:height, -width:] = np.where(moved_outline[..., None], moved_body, room)
            yield np.roll(frame, width * is_left, axis=1)

    def write(self, kind: str, path: Path) -> list[tuple[float, str]]:
        """Writes a lesson of one kind, and returns its boundaries."""
        width = (480, 640, 854)[self.whole(0, 2)]
        boundaries = []
        frame_count = 0
        with av.open(path, "w") as container:
            options = {"preset": "veryfast", "crf": str(self.whole(23, 36))}
            stream = container.add_stream("libx264", RATE, options, width=width, height=width * 9 // 32 * 2)
            for step in getattr(self, kind)():
                if isinstance(step, str):
                    boundaries.append((round(frame_count / RATE, 2), step))
                else:
                    container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(step), "bgr24")))
                    frame_count += 1
            container.mux(stream.encode(None))
        return boundaries


KINDS = ("board", "slides", "builds", "speaker")


def main(folder: Path, count: int = 8, seed: int = 0) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "boundaries.csv").open("w", encoding="utf-8", newline="") as file:
        labels = csv.writer(file)
        labels.writerow(["file", "time_s", "kind"])
        for position, kind in enumerate(KINDS):
            for number in range(count):
                name = f"{kind}_{number}.mp4"
                labels.writerows((name, *each) for each in Author([seed, position, number]).write(kind, folder / name))


if __name__ == "__main__":
    typer.run(main)
