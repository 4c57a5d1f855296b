"""Languages as people and files name them."""

import sys
from types import SimpleNamespace

import pytest
from av.stream import Disposition
from langcodes import Language

from venet.text.languages import NAMES, declared_language, language_tag, primary_language
from venet.video.container import by_preference


@pytest.mark.parametrize(
    ("labels", "language"),
    [
        (["fr", "fre", "fra", "French", "français", "fr_CA", "FR-ca"], "fr"),
        (["en", "eng", "English", "en-orig", "en-US-x-lecture"], "en"),
        (["zh-Hans-CN", "chi", "chs"], "zh"),
        (["haw", "haw-US"], "haw"),
        ([None, "", " ", "und"], None),
    ],
)
def test_the_primary_language_of_a_label(labels, language):
    assert {primary_language(label) for label in labels} == {language}


@pytest.mark.parametrize("label", ["fre", "fra", "French", "fr_CA", "FR"])
def test_french_is_french_everywhere(label):
    streams = [SimpleNamespace(language=tag, disposition=Disposition(0)) for tag in ("eng", "und", "fre")]
    assert by_preference(streams, label)[0].language == "fre"
    assert primary_language(label) == declared_language(label) == "fr"


def test_a_declared_language_is_one_that_is_told_apart():
    assert [declared_language(label) for label in ("nb-NO", "iw", "cy", "v2", None)] == ["no", "he", None, None, None]
    assert all(declared_language(Language.get(code).to_alpha3("B")) == code for code in NAMES)


def test_a_usual_tag_is_read_without_loading_the_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "langcodes", None)
    language_tag.cache_clear()
    assert declared_language("en-US") == declared_language("English") == "en"
