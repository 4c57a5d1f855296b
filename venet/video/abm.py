"""Adaptive Block Matching (section 3.2.1 of the paper): scenes and their keyframes in one backward pass.

A lesson's picture only grows until it is cleared, so the last picture of a scene covers all the earlier ones.
"""

import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from venet.errors import InputError
from venet.video.blocks import content_blocks, is_covered
from venet.video.container import Decoder, declared_seconds, open_media, picture_stream
from venet.video.scenes import AbmSettings, MediaScan, Scene
from venet.video.stills import Still, Stills


def scan_media(path: Path, settings: AbmSettings, store_keyframe: Callable[[bytes], str]) -> MediaScan:
    """`store_keyframe` takes a JPEG and returns the path that its scene will carry."""
    with open_media(path) as container, tempfile.TemporaryFile() as spool:
        pictures = picture_stream(container)
        if pictures is None and not container.streams.audio:
            raise InputError("it has neither picture nor sound. Copy it again")
        decoder = Decoder(container, pictures or container.streams.audio[0])
        stills = Stills(spool)
        if pictures is None:
            deque(decoder, maxlen=0)
        else:
            stills.collect(decoder)
        if not stills.items and not decoder.end_seconds:
            raise InputError("not one frame of it can be decoded. Copy it again")
        duration = decoder.end_seconds if decoder.is_cut_off else max(decoder.end_seconds, declared_seconds(container))
        found = _without_transitions(list(_match_backwards(stills, settings))[::-1], duration, settings)
        scenes = [Scene(round(start, 3), store_keyframe(stills.jpeg(keyframe))) for start, keyframe in found]
        return MediaScan(round(duration, 3), bool(container.streams.audio), scenes, decoder.damage)


def _match_backwards(stills: Stills, settings: AbmSettings) -> Iterator[tuple[float, Still]]:
    """Each scene's start and keyframe, last scene first."""
    if not stills.items:
        return
    keyframe = later = stills.items[-1]  # step 1
    keyframe_picture = stills.grey(keyframe)
    for still in reversed(stills.items[:-1]):  # steps 2 and 3
        picture = stills.grey(still)
        if not is_covered(picture, keyframe_picture, settings.match_score, settings.missing_share):
            if any(content_blocks(keyframe_picture)):  # a blank ending is no scene
                yield later.change_seconds, keyframe
            keyframe, keyframe_picture = still, picture
        later = still
    yield 0.0, keyframe


def _without_transitions(
    scenes: list[tuple[float, Still]], duration: float, settings: AbmSettings
) -> list[tuple[float, Still]]:
    kept = []
    start = 0.0
    for index, (own_start, keyframe) in enumerate(scenes):
        end = scenes[index + 1][0] if index + 1 < len(scenes) else duration
        if end - own_start >= settings.min_scene_seconds:
            kept.append((start, keyframe))
            start = end
    return kept or [(0.0, keyframe) for _, keyframe in scenes[-1:]]
