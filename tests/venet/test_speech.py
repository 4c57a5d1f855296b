import numpy as np
import pytest

from tests.support.media import board, held, silence, speech, write_media
from venet.errors import VenetError
from venet.speech.audio import MAX_STRETCH_SECONDS, SAMPLE_RATE, voiced_stretches
from venet.speech.transcription import transcribe, whisper_language

SECONDS = np.arange(12 * SAMPLE_RATE) / SAMPLE_RATE
NOISE = np.random.default_rng(0).normal(0, 1, len(SECONDS))
TONE = np.sin(2 * np.pi * 440 * SECONDS)


def test_speech_between_long_silences_has_the_right_words_and_times(tmp_path):
    path = write_media(tmp_path / "a.m4a", sound=np.concatenate([silence(40), speech(), silence(40)]))
    cues, language = transcribe(path, "base", None, "cpu")
    text = " ".join(cue.text for cue in cues).lower()
    assert text.startswith("the mean is the usual kind of average") and "divide the total" in text
    assert language == "en"
    assert cues[0].start_seconds == pytest.approx(40, abs=1) and cues[-1].end_seconds == pytest.approx(51, abs=1.5)


@pytest.mark.parametrize(
    "sound",
    [
        None,
        silence(12),
        30 * NOISE,
        3000 * NOISE,
        8000 * TONE,
        8000 * TONE * (SECONDS % 1 < 0.3),
        3000 * NOISE * (SECONDS % 1 < 0.3),
    ],
    ids=["no stream", "silence", "hiss", "loud noise", "tone", "beeps", "bursts"],
)
def test_no_speech_gives_no_text(tmp_path, sound):
    path = write_media(tmp_path / "a.mp4", held((board(1), 1)), sound)
    assert transcribe(path, "base", None, "cpu") == ([], None)


def test_long_speech_is_cut_into_stretches_without_gaps():
    stretches = list(voiced_stretches(np.tile(speech(), 120)))
    assert len(stretches) == 3 and [end for _, end in stretches[:-1]] == [start for start, _ in stretches[1:]]
    assert all(end - start <= MAX_STRETCH_SECONDS * SAMPLE_RATE for start, end in stretches)


def test_language_tags():
    assert [whisper_language(tag) for tag in ("pt-BR", "English", "zz", None)] == ["pt", "en", None, None]


def test_a_model_that_cannot_be_loaded_names_the_setting(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(VenetError, match="VENET_WHISPER_MODEL"):
        transcribe(write_media(tmp_path / "a.wav", sound=speech()), str(tmp_path), "en", "cpu")
