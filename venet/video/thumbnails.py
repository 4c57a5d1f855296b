"""A thumbnail as the keyframe of a video that has no picture of its own."""

from contextlib import suppress
from pathlib import Path

from venet.errors import InputError
from venet.video.container import Decoder, open_media
from venet.video.keyframes import keyframe_jpeg

MAX_THUMBNAIL_BYTES = 50_000_000


def thumbnail_jpeg(path: Path) -> bytes:
    if path.stat().st_size > MAX_THUMBNAIL_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_THUMBNAIL_BYTES // 1_000_000} MB. Shrink it")
    with suppress(InputError), open_media(path) as container:
        for stream in container.streams.video:
            for _, frame in Decoder(container, stream):
                return keyframe_jpeg(frame)
    raise InputError("it is not a picture that can be decoded. Save it again as JPEG or PNG")
