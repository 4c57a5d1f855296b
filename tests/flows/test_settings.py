from pathlib import Path

import pytest

from flows.settings import load_settings
from tasks.ingest.settings import SpeechSettings
from venet.errors import CallError


def test_a_stage_gets_only_its_own_settings_and_knows_which_were_given():
    speech = load_settings(whisper_model="tiny", language="fr", seed=3).of(SpeechSettings)
    assert speech.model_dump(exclude_unset=True) == {"whisper_model": "tiny", "language": "fr"}
    assert speech.transcribe and not hasattr(speech, "seed")


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    Path("venet.toml").write_text('lake = "file"\nmodel = "file"\nseed = 3\n')
    monkeypatch.setenv("VENET_LAKE", "variable")
    monkeypatch.setenv("VENET_MODEL", "variable")
    settings = load_settings(lake="flag", model=None)
    assert (str(settings.lake), settings.model, settings.seed) == ("flag", "variable", 3)
    Path("venet.toml").write_text("sede = 3\n")
    with pytest.raises(CallError, match="no setting 'sede'"):
        load_settings()
