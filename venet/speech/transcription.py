"""Speech to cues, with openai-whisper."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from whisper.tokenizer import LANGUAGES, TO_LANGUAGE_CODE

from venet.captions.cues import Cue, has_speech, tidy_cues
from venet.devices import choose_device
from venet.speech.audio import SAMPLE_RATE, read_audio, voiced_stretches
from venet.speech.weights import load_whisper
from venet.text.decoding import one_line

# Whisper's own limits for "probably not speech" and "stuck in a loop".
NO_SPEECH_PROBABILITY = 0.6
LOOP_COMPRESSION_RATIO = 2.4
# Whisper is sure of real words even where it doubts that there is speech, and unsure of the ones that it invents.
SURE_LOG_PROBABILITY = -0.5
GUESS_LOG_PROBABILITY = -1.5


class Transcript(NamedTuple):
    cues: list[Cue]
    language: str | None


def whisper_language(tag: str | None) -> str | None:
    """Whisper's code for `en`, `en-US` or `English`. None for a language that it does not know."""
    name = (tag or "").lower().replace("_", "-").partition("-")[0]
    return name if name in LANGUAGES else TO_LANGUAGE_CODE.get(name)


def transcribe(path: Path, model_name: str, language: str | None, device_name: str) -> Transcript:
    """With no language, the first stretch of speech decides it."""
    samples = read_audio(path)
    language = whisper_language(language)
    cues = []
    for start, end in voiced_stretches(samples):
        result = _transcribe_stretch(samples[start:end], model_name, language, choose_device(device_name))
        offset, length = start / SAMPLE_RATE, (end - start) / SAMPLE_RATE
        for heard in result["segments"]:
            if heard["start"] < length and _is_really_spoken(heard):
                cues.append(Cue(offset + heard["start"], offset + min(heard["end"], length), one_line(heard["text"])))
                language = result["language"]
    return Transcript(tidy_cues(cues), language if cues else None)


def _transcribe_stretch(samples: np.ndarray, model_name: str, language: str | None, device: torch.device) -> Any:
    model = load_whisper(model_name, device)
    torch.manual_seed(0)  # Whisper samples when greedy decoding fails
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.transcribe(
            samples.astype(np.float32) / 32768,
            language=language,
            fp16=device.type == "cuda",
            condition_on_previous_text=False,  # one wrong phrase would otherwise repeat through the video
        )


def _is_really_spoken(heard: dict[str, Any]) -> bool:
    is_doubted = heard["no_speech_prob"] > NO_SPEECH_PROBABILITY and heard["avg_logprob"] < SURE_LOG_PROBABILITY
    is_garbled = heard["compression_ratio"] > LOOP_COMPRESSION_RATIO or heard["avg_logprob"] < GUESS_LOG_PROBABILITY
    return has_speech([heard["text"]]) and not is_doubted and not is_garbled
