"""Every kind of source pairs and chooses captions in the same way."""

from pathlib import PurePosixPath

import pytest

from tasks.sources.captions import CaptionPairs, fitting_tracks
from tasks.sources.khan.editions import edition_for
from tasks.sources.web.pages import parse_page
from tests.support.packages import SRT, Read, zipped

FRENCH = ["fr", "fre", "fra", "French", "fr_CA"]


def fitting(labels, wanted):
    return fitting_tracks(zip(labels, labels, strict=True), wanted)


@pytest.mark.parametrize("wanted", FRENCH)
def test_french_is_french_however_it_is_written(wanted):
    assert edition_for(wanted) == ("fr", "fr")
    for label in FRENCH:
        assert fitting(["en", "", label], wanted) == [label, ""]
        pairs = CaptionPairs(["a"], map(PurePosixPath, ["a.en.srt", "a.srt", f"a.{label}.srt"]))
        assert pairs.files_for("a", wanted)[0].name == f"a.{label}.srt"


@pytest.mark.parametrize(
    ("labels", "wanted", "expected"),
    [
        (["und", "pt", "pt_BR", "es"], "pt-br", ["pt_BR", "pt", "und"]),
        (["en", "en-orig"], "en-orig", ["en-orig", "en"]),
        (["fuv", "ceb"], "ceb", ["ceb"]),
        (["de", "eng"], None, ["eng"]),
        (["de", "es", "ger"], None, ["de", "ger"]),
        (["de", "en"], "fr", []),
        ([], None, []),
    ],
)
def test_only_tracks_that_fit_are_taken_best_first(labels, wanted, expected):
    assert fitting(labels, wanted) == expected


@pytest.mark.parametrize("captions", ["sums.fr.srt", "sums.fre.srt", "sums - French.srt", "sums_fr_CA.srt"])
def test_a_page_and_a_package_pair_captions_as_a_folder_does(tmp_path, captions):
    names = ["sums.mp4", "ratios.mp4", captions, "sums.chapters.vtt", ".srt"]
    links = "".join(f'<a href="{name.replace(" ", "%20")}">A file</a>' for name in names)
    sums, ratios, *_ = parse_page(links, "http://127.0.0.1/").embedded
    assert [language[:2] for language, _ in sums.tracks] == ["fr"] and ratios.tracks == []

    resources = "".join(f'<resource identifier="{name}" href="{name}"/>' for name in names[:2])
    manifest = f"<manifest><resources>{resources}</resources></manifest>"
    package = zipped({"imsmanifest.xml": manifest, **dict.fromkeys(names, SRT)})
    videos = Read(tmp_path, {"a.imscc": package}, language="fr").videos
    assert {name: [file.name for file in video.caption_files] for name, video in videos.items()} == {
        "sums.mp4": [f"a.imscc/{captions}"],
        "ratios.mp4": [],
    }
