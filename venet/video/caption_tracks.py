"""Captions that a media file holds as a stream of its own."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from venet.captions.cues import Cue, has_speech, substation_text
from venet.captions.reader import MAX_CUES, Captions, Parsed, captions_of
from venet.errors import InputError
from venet.text.decoding import WESTERN, decode_text
from venet.text.languages import language_tag
from venet.video.container import by_preference, open_media, raise_if_machine_is_short

_PLAIN_CODECS = ("srt", "subrip", "webvtt", "text")
"""Their packets are the text itself. FFmpeg's decoders would take the middle of `x<y and y>z` for a tag."""
_DIALOGUE_FIELDS_BEFORE_TEXT = 8


def embedded_captions(path: Path, language: str | None, encoding: str = WESTERN) -> Captions:
    """The captions of the best stream that has speech. Without one they are empty, and `damage` may say why."""
    with open_media(path) as container:
        spoken = next((stream.language for stream in container.streams.audio), None)
        streams = by_preference(container.streams.subtitles, language_tag(language) or language_tag(spoken))
        # A forced stream translates only a few foreign phrases.
        tracks = [stream.index for stream in streams if not stream.disposition & Disposition.forced]
    problem = None
    for track in tracks:
        try:
            captions = _read_track(path, track, encoding)
        except InputError as error:
            problem = problem or f"its captions in stream {track} were not used, because {error}"
            continue
        if has_speech([captions.untimed_text, *(cue.text for cue in captions.cues)]):
            return captions._replace(damage=captions.damage and f"in its captions, {captions.damage}")
    return Captions(damage=problem)


def _read_track(path: Path, track: int, encoding: str) -> Captions:
    skipped: list[str] = []
    with open_media(path) as container:
        stream: Any = container.streams[track]
        if stream.codec_context is None or not stream.codec_context.codec.text_sub:
            raise InputError("they are pictures, or in a format that cannot be decoded. Supply a caption file")
        cues = [*islice(_cues(container, stream, encoding, skipped), MAX_CUES + 1)]
    return captions_of(Parsed(cues, skipped)) if cues or skipped else Captions()


def _cues(container: InputContainer, stream: Any, encoding: str, skipped: list[str]) -> Iterator[Cue]:
    origin = (container.start_time or 0) / av.time_base
    try:
        for number, packet in enumerate(container.demux(stream), 1):
            if not packet.size:
                continue
            try:
                cue = _cue(packet, stream.codec_context, encoding)
            except (av.InvalidDataError, InputError):
                skipped.append(f"cue {number}")
                continue
            if cue:
                yield Cue(cue.start_seconds - origin, cue.end_seconds - origin, cue.text)
    except av.FFmpegError as error:
        raise_if_machine_is_short(error)
        skipped.append("the place where the file breaks off")


def _cue(packet: Any, codec: Any, encoding: str) -> Cue | None:
    if packet.pts is None:
        raise InputError("it has no time")
    start, length = float(packet.pts * packet.time_base), float((packet.duration or 0) * packet.time_base)
    if codec.name in _PLAIN_CODECS:
        return Cue(start, start + length, decode_text(bytes(packet), encoding))
    if not (shown := codec.decode2(packet)):
        return None
    dialogues = (decode_text(part.ass, encoding).split(",", _DIALOGUE_FIELDS_BEFORE_TEXT)[-1] for part in shown)
    return Cue(start, start + length, "\n".join(map(substation_text, dialogues)))
