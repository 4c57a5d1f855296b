"""A media file's duration, scenes and keyframes."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from av import VideoStream
from more_itertools import consume

from venet.errors import InputError
from venet.video.container import Decoder, declared_seconds, open_media, picture_stream
from venet.video.cuts import find_cuts
from venet.video.keyframes import keyframe_jpegs
from venet.video.samples import Samples
from venet.video.scenes import AbmSettings, MediaScan, Scene

SKIPPED_GAP_SECONDS = 0.35


def scan_media(path: Path, settings: AbmSettings, store_keyframe: Callable[[bytes], str] | None = None) -> MediaScan:
    """`store_keyframe` takes a JPEG and returns the path that its scene will carry. Without it, none is made."""
    with open_media(path) as container, tempfile.TemporaryFile() as spool:
        pictures, has_audio = picture_stream(container), bool(container.streams.audio)
        samples, entry_points = Samples(spool), list[float]()
        if pictures is not None:
            decoder = Decoder(container, pictures, _hurry(pictures, entry_points))
            samples.collect(decoder)
        elif has_audio:
            decoder = Decoder(container, container.streams.audio[0])
            consume(decoder)
        else:
            raise InputError("it has neither picture nor sound. Copy it again")
        if not samples.pictures and not decoder.end_seconds:
            raise InputError("not one frame of it can be decoded. Copy it again")
        duration = decoder.end_seconds if decoder.is_cut_off else max(decoder.end_seconds, declared_seconds(container))
        cuts = find_cuts(samples, duration, settings) if samples.pictures else []
        damage = decoder.damage
    keyframes: list[str | None] = [None] * len(cuts)
    if store_keyframe and cuts:
        for index, jpeg in enumerate(keyframe_jpegs(path, [cut.keyframe_seconds for cut in cuts], entry_points)):
            keyframes[index] = store_keyframe(jpeg)
    scenes = [Scene(round(cut.start_seconds, 3), keyframe) for cut, keyframe in zip(cuts, keyframes, strict=True)]
    return MediaScan(round(duration, 3), has_audio, scenes, damage)


def _hurry(stream: VideoStream, entry_points: list[float]) -> Callable[[float | None, Any], bool]:
    """Tells the decoder what it may leave out, and notes where decoding can start."""
    codec, furthest = stream.codec_context, 0.0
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
