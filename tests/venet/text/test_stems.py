import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.text.analyser import analyser_for, stems_of
from venet.text.languages import NAMES


@pytest.mark.parametrize(
    ("language", "forms"),
    [("en", "line lines"), ("en", "dividing divides"), ("fr", "modèle modèles"), ("es", "fracción fracciones")],
)
def test_forms_of_a_word_share_a_stem(language, forms):
    first, second = stems_of(forms, language)
    assert first == second


@pytest.mark.parametrize("language", NAMES)
def test_every_language_has_an_analyser(language):
    assert analyser_for(language).stems("Zq 42, zq") == ["zq", "42", "zq"]


@given(st.text(st.characters(codec="ascii")))
def test_a_letter_outside_ascii_does_not_change_the_other_words(text):
    analyser = analyser_for("en")
    assert analyser.words(f"{text} É") == [*analyser.words(text), "é"]
