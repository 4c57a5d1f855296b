from flows.settings import load_settings
from tasks.ingest.settings import SpeechSettings


def test_a_stage_gets_only_its_own_settings_and_knows_which_were_given():
    speech = load_settings(whisper_model="tiny", language="fr", seed=3).of(SpeechSettings)
    assert speech.model_dump(exclude_unset=True) == {"whisper_model": "tiny", "language": "fr"}
    assert speech.transcribe and not hasattr(speech, "seed")
