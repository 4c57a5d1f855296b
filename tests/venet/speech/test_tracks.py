"""Finding the speech among tracks and channels. The voice detector does that, so Whisper is not needed here."""

import wave

import numpy as np
import pytest

from tests.support.media import join_streams, silence, speech, write_media
from venet.speech.audio import SAMPLE_RATE, audio_parts
from venet.speech.phrases import spoken_language
from venet.speech.voice import Span, speaking_tracks, speech_mix

VOICE = speech()[: 3 * SAMPLE_RATE]
QUIET = silence(3)
NOISE = np.random.default_rng(0).normal(0, 6000, len(VOICE))

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "channels",
    [(VOICE, VOICE), (VOICE, -VOICE), (QUIET, VOICE), (NOISE, VOICE), (QUIET,) * 3 + (VOICE,) + (QUIET,) * 4],
    ids=["alike", "opposite", "one silent", "one noisy", "one of eight"],
)
def test_the_mix_is_the_voice(tmp_path, channels):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((len(channels), 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(np.stack(channels, axis=1).astype(np.int16).tobytes())
    ((_, mix),) = audio_parts(tmp_path / "a.wav", None, speech_mix)
    assert np.array_equal(np.abs(mix) * 32768, np.abs(VOICE))


def test_two_speakers_on_two_channels_are_both_kept():
    channels = np.stack([np.concatenate([VOICE, QUIET]), np.concatenate([QUIET, VOICE])]) / np.float32(32768)
    assert np.array_equal(speech_mix(channels), channels.mean(axis=0))


@pytest.mark.parametrize(
    ("sounds", "language", "tracks"),
    [
        ([QUIET, VOICE], "en", [1]),
        ([NOISE, VOICE], None, [1]),
        ([VOICE, VOICE], None, [0]),
        ([VOICE, VOICE], "fr", [1]),
        ([np.concatenate([VOICE, QUIET]), np.concatenate([QUIET, VOICE])], None, [0, 1]),
    ],
    ids=["silent", "noise", "a copy", "a translation", "two microphones"],
)
def test_the_tracks_that_speak(tmp_path, sounds, language, tracks):
    parts = [write_media(tmp_path / f"{number}.wav", sound=sound) for number, sound in enumerate(sounds)]
    assert speaking_tracks(join_streams(tmp_path / "a.mkv", parts, [("eng", 0), ("fre", 0)]), language) == tracks


@pytest.mark.parametrize(
    ("chances", "expected", "language"),
    [
        ({"en": 0.98, "hi": 0.01, "ur": 0.01}, "hi", "en"),
        ({"ur": 0.85, "hi": 0.15}, "hi", "hi"),
        ({"ur": 0.5, "en": 0.5}, "hi", "hi"),
        ({"ur": 0.6, "hi": 0.4}, None, "ur"),
    ],
)
def test_the_expected_language_wins_unless_it_is_ruled_out(chances, expected, language):
    assert spoken_language([Span(0, 30)], [chances], expected) == language
