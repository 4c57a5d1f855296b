"""Speech to cues, with either Whisper engine."""

from pathlib import Path
from typing import NamedTuple

from whisper.tokenizer import LANGUAGES, TO_LANGUAGE_CODE

from venet.captions.cues import Cue, tidy_cues
from venet.neural.torch_devices import choose_device
from venet.speech import faster_engine, openai_engine
from venet.speech.audio import audio_parts
from venet.speech.voice import speaking_tracks, speech_mix
from venet.text.decoding import one_line
from venet.text.languages import primary_language

ENGINES = {"faster-whisper": faster_engine.transcribe_samples, "openai-whisper": openai_engine.transcribe_samples}
# Whisper knows the names of more languages than we do, and has older codes for three.
_WHISPER_CODES = {**TO_LANGUAGE_CODE, "jv": "jw", "fil": "tl", "nb": "no"}


class Transcription(NamedTuple):
    """What is said in a file, and in which language."""

    cues: list[Cue]
    language: str | None


def whisper_language(tag: str | None) -> str | None:
    """Whisper's code for `en`, `eng`, `en-US` or `English`. None for a language that it does not know."""
    language = primary_language(tag) or ""
    return language if language in LANGUAGES else _WHISPER_CODES.get(language)


def transcribe(
    path: Path, model_name: str, language: str | None, device_name: str, engine: str = "auto"
) -> Transcription:
    """What is said in a file. The first minutes of speech overrule `language` when they are clearly in another."""
    if engine != "auto":
        transcribe_part = ENGINES[engine]
    elif choose_device(device_name).type == "cpu":
        transcribe_part = faster_engine.transcribe_samples
    else:  # on a GPU, CTranslate2 needs CUDA 12 libraries that torch does not bring
        transcribe_part = openai_engine.transcribe_batches
    expected = whisper_language(language)
    spoken = None
    cues = []
    for track in speaking_tracks(path, expected):
        for offset, samples in audio_parts(path, track, speech_mix):
            for phrase in sorted(transcribe_part(samples, model_name, spoken, device_name, expected)):
                if phrase.start_seconds < phrase.end_seconds and phrase.is_really_spoken:
                    cues.append(Cue(offset + phrase.start_seconds, offset + phrase.end_seconds, one_line(phrase.text)))
                    spoken = phrase.language
    return Transcription(tidy_cues(cues), spoken)
