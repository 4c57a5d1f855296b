"""Languages as people and files name them."""

import pytest

from venet.text.language_tags import primary_language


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
