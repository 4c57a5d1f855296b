"""The default speech engine against plain openai-whisper: time, and the share of words that agree.

    python -m benchmarks.speech MEDIA...

Both use the `base` weights on the CPU, with the threads that OMP_NUM_THREADS allows. Loading is left out.
"""

import re
import sys
import time
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import torch
from whisper.normalizers import EnglishTextNormalizer

from venet.speech.audio import SAMPLE_RATE, audio_parts
from venet.speech.faster_engine import load_model
from venet.speech.transcription import transcribe
from venet.speech.weights import load_whisper


def sound_of(path: Path) -> np.ndarray:
    """All of a file's sound at once, as plain Whisper takes it."""
    return np.concatenate([samples for _, samples in audio_parts(path)])


def words(text: str) -> list[str]:
    """The words after Whisper's own normaliser, by which `two` and `2` are one word."""
    return re.findall(r"\w+", EnglishTextNormalizer()(text))


def agreeing(reference: list[str], other: list[str]) -> int:
    return sum(block.size for block in SequenceMatcher(None, reference, other, autojunk=False).get_matching_blocks())


def main(paths: list[Path]) -> None:
    plain = load_whisper("base", torch.device("cpu"))
    load_model("base", "cpu")
    totals = np.zeros(5)
    for path in paths:
        torch.manual_seed(0)
        started = time.perf_counter()
        samples = sound_of(path)
        reference = words(plain.transcribe(samples, fp16=False)["text"])
        between = time.perf_counter()
        ours = words(" ".join(cue.text for cue in transcribe(path, "base", None, "cpu").cues))
        times = [len(samples) / SAMPLE_RATE, between - started, time.perf_counter() - between]
        figures = np.array([*times, agreeing(reference, ours), max(1, len(reference), len(ours))])
        totals += figures
        report(path.name, figures)
    report("all", totals)


def report(name: str, figures: np.ndarray) -> None:
    sound, plain, ours, same, count = figures
    print(
        f"{name}: {sound:.0f} s of sound, openai-whisper {plain:.1f} s, faster-whisper {ours:.1f} s, "
        f"{plain / ours:.2f} times as fast, {same / count:.1%} of {count:.0f} words agree",
        flush=True,
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(name) for name in sys.argv[1:]])
