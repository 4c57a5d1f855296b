import numpy as np
import pytest
from whisper.tokenizer import LANGUAGES

from tests.support.media import board, held, silence, speech, write_media
from venet.errors import VenetError
from venet.speech import audio, openai_engine
from venet.speech.audio import SAMPLE_RATE
from venet.speech.transcription import ENGINES, transcribe, whisper_language

SECONDS = np.arange(12 * SAMPLE_RATE) / SAMPLE_RATE
NOISE = np.random.default_rng(0).normal(0, 1, len(SECONDS))
TONE = np.sin(2 * np.pi * 440 * SECONDS)
NOTES = np.random.default_rng(0).choice([262, 294, 330, 392, 440, 523], 36)[(3 * SECONDS).astype(int)]
MUSIC = sum(np.sin(2 * np.pi * NOTES * ratio * SECONDS) / ratio for ratio in (1, 1.5, 2, 3)) * np.exp(
    -9 * (SECONDS % (1 / 3))
)

pytestmark = pytest.mark.slow
each_engine = pytest.mark.parametrize("engine", ENGINES)


@each_engine
def test_speech_between_long_silences_has_the_right_words_times_and_language(tmp_path, engine):
    path = write_media(tmp_path / "a.m4a", sound=np.concatenate([silence(40), speech(), silence(40)]))
    cues, language = transcribe(path, "base", "es", "cpu", engine)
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
        8000 * MUSIC,
    ],
    ids=["no stream", "silence", "hiss", "loud noise", "tone", "beeps", "bursts", "music"],
)
@each_engine
def test_no_speech_gives_no_text(tmp_path, sound, engine):
    path = write_media(tmp_path / "a.mp4", held((board(1), 1)), sound)
    assert transcribe(path, "base", None, "cpu", engine) == ([], None)


def test_long_sound_comes_in_parts_that_are_cut_in_pauses(tmp_path):
    sound = np.tile(np.concatenate([speech(), silence(1)]), 110)
    starts, parts = zip(*audio.audio_parts(write_media(tmp_path / "a.wav", sound=sound)), strict=True)
    assert len(parts) == 3 and np.array_equal(np.concatenate(parts) * 32768, sound)
    assert starts[1] == len(parts[0]) / SAMPLE_RATE and np.abs(parts[1][:1000]).max() < 0.01


def test_times_go_on_across_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "PART_SECONDS", 35)
    sound = np.concatenate([speech(), silence(70), speech()])
    cues, _ = transcribe(write_media(tmp_path / "a.wav", sound=sound), "base", "en", "cpu")
    starts = [cue.start_seconds for cue in cues if cue.text.lower().startswith("the mean is the usual")]
    assert starts == pytest.approx([0, 81.3], abs=1)


def test_a_stuck_recording_gives_no_loop_and_the_speech_after_it_is_kept(tmp_path):
    stuck = np.tile(speech()[: int(0.8 * SAMPLE_RATE)], 12)
    sound = np.concatenate([stuck, silence(6), speech()])
    cues, _ = transcribe(write_media(tmp_path / "a.wav", sound=sound), "base", "en", "cpu")
    text = " ".join(cue.text for cue in cues).lower()
    assert text.count("mean") <= 13 + 2 and "divide the total" in text and all(len(cue.text) < 300 for cue in cues)


def test_a_drill_is_no_loop(tmp_path):
    drill = np.tile(np.concatenate([speech()[int(1.1 * SAMPLE_RATE) : int(2.4 * SAMPLE_RATE)], silence(0.5)]), 8)
    cues, _ = transcribe(write_media(tmp_path / "a.wav", sound=drill), "base", "en", "cpu")
    assert 6 <= " ".join(cue.text for cue in cues).lower().count("average") <= 9


def test_language_tags():
    assert [whisper_language(tag) for tag in ("pt-BR", "English", "zz", None)] == ["pt", "en", None, None]
    assert [whisper_language(tag) for tag in ("fre", "fra", "Welsh", "nb-NO")] == ["fr", "fr", "cy", "no"]
    assert all(whisper_language(code) == whisper_language(name) == code for code, name in LANGUAGES.items())


@each_engine
def test_a_model_that_cannot_be_loaded_names_the_setting(tmp_path, engine):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(VenetError, match="VENET_WHISPER_MODEL"):
        transcribe(write_media(tmp_path / "a.wav", sound=speech()), str(tmp_path), "en", "cpu", engine)


def test_the_engine_for_a_gpu_transcribes_several_windows_at_once(monkeypatch):
    """Here on the CPU, where it is only slower."""
    sound = np.concatenate([silence(3), speech(), silence(9), speech()]) / np.float32(32768)
    monkeypatch.setattr(openai_engine, "_transcribe_span", None)
    phrases = sorted(openai_engine.transcribe_batches(sound, "base", None, "cpu", None))
    starts = [each.start_seconds for each in phrases if each.text.lower().startswith(" the mean is the usual")]
    assert starts == pytest.approx([3, 23.3], abs=1) and {each.language for each in phrases} == {"en"}
    assert " ".join(each.text for each in phrases).count("divide the total") == 2
    assert all(each.start_seconds < each.end_seconds <= 36 for each in phrases)
