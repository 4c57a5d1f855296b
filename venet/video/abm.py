"""A media file's duration, scenes and keyframes."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from av import VideoStream
from more_itertools import consume

from venet.errors import InputError
from venet.video.container import Decoder, declared_seconds, open_media, picture_streams, sound_streams
from venet.video.cuts import Cut, find_cuts
from venet.video.keyframes import keyframe_jpegs
from venet.video.samples import TIMED_CELLS, Samples
from venet.video.scenes import AbmSettings, MediaScan, Scene

SKIPPED_GAP_SECONDS = 0.35
MOST_PICTURE_STREAMS = 4


class _StreamScan(NamedTuple):
    """What decoding one stream found."""

    track: int
    duration_seconds: float
    cuts: list[Cut]
    entry_points: list[float]
    damage: str | None
    board_likeness: tuple[float, ...]
    """Higher for a stream that is more like a board or slides."""


def scan_media(path: Path, settings: AbmSettings, store_keyframe: Callable[[bytes], str] | None = None) -> MediaScan:
    """Decodes the file. `store_keyframe` takes a JPEG and returns the path for its scene. Without it, none is made."""
    with open_media(path) as container:
        sound_tracks = [stream.index for stream in sound_streams(container)]
        tracks = [stream.index for stream in picture_streams(container)] or sound_tracks[:1]
    if not tracks:
        raise InputError("it has neither picture nor sound. Copy it again")
    scans = [scan for track in tracks[:MOST_PICTURE_STREAMS] if (scan := _scan_stream(path, track, settings))]
    if not scans:
        raise InputError("not one frame of it can be decoded. Copy it again")
    best = max(scans, key=lambda scan: scan.board_likeness)
    keyframes: list[str | None] = [None] * len(best.cuts)
    if store_keyframe and best.cuts:
        times = [cut.keyframe_seconds for cut in best.cuts]
        for index, jpeg in enumerate(keyframe_jpegs(path, times, best.entry_points, best.track)):
            keyframes[index] = store_keyframe(jpeg)
    scenes = [Scene(round(cut.start_seconds, 3), keyframe) for cut, keyframe in zip(best.cuts, keyframes, strict=True)]
    damage = "; ".join(filter(None, [best.damage, _unread_streams(tracks, best.track)])) or None
    return MediaScan(round(best.duration_seconds, 3), bool(sound_tracks), scenes, damage)


def _scan_stream(path: Path, track: int, settings: AbmSettings) -> _StreamScan | None:
    """Decodes one stream. None if nothing of it decodes."""
    with open_media(path) as container, tempfile.TemporaryFile() as spool:
        stream = container.streams[track]
        samples = Samples(spool)
        entry_points: list[float] = []
        if isinstance(stream, VideoStream):
            decoder = Decoder(container, stream, _hurry(stream, entry_points))
            samples.collect(decoder)
        else:
            decoder = Decoder(container, stream)
            consume(decoder)
        if not samples.pictures and not decoder.end_seconds:
            return None
        duration = decoder.end_seconds if decoder.is_cut_off else max(decoder.end_seconds, declared_seconds(container))
        cuts = find_cuts(samples, duration, settings) if samples.pictures else []
        board_likeness = _board_likeness(samples, cuts) if cuts else ()
        return _StreamScan(track, duration, cuts, entry_points, decoder.damage, board_likeness)


def _board_likeness(samples: Samples, cuts: list[Cut]) -> tuple[float, ...]:
    """How much like slides it is. They have many scenes and rest in each, unlike a camera or a logo."""
    still_share = np.mean([np.count_nonzero(cells) < TIMED_CELLS for cells in samples.changes])
    ink = np.mean([np.count_nonzero(picture.ink_cells) for picture in samples.pictures])
    return round(len(cuts) * still_share**2), float(still_share * ink)


def _unread_streams(tracks: list[int], chosen: int) -> str | None:
    if len(tracks) == 1:
        return None
    return (
        f"it has {len(tracks)} picture streams, and only number {tracks.index(chosen) + 1}, which looks most like a "
        "board or slides, gave its scenes. Save the stream that you want as a file of its own"
    )


def _hurry(stream: VideoStream, entry_points: list[float]) -> Callable[[float | None, Any], bool]:
    """Tells the decoder what it may leave out, and notes where decoding can start."""
    codec = stream.codec_context
    furthest = 0.0
    if codec is not None:
        codec.options = {"skip_loop_filter": "all"}  # deblocking makes no difference to a small grey picture

    def is_wanted(seconds: float | None, packet: Any) -> bool:
        nonlocal furthest
        # With a variable frame rate, a frame that no other refers to may be a whole slide.
        is_spare = seconds is not None and 0 < furthest - seconds < SKIPPED_GAP_SECONDS
        codec.skip_frame = "NONREF" if is_spare else "DEFAULT"
        if seconds is not None:
            furthest = max(furthest, seconds)
            if packet.is_keyframe:
                entry_points.append(seconds)
        return True

    return is_wanted
