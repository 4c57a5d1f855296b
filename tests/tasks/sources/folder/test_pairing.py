"""Which captions, and which row, go with which recording."""

import unicodedata
from pathlib import PurePosixPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tasks.sources.captions import CaptionPairs
from tests.support.media import silence, write_media

ZOOM = "GMT20240305-100211_Recording"
TEAMS = "Algebra-20240305_100211-Meeting Recording"


def decomposed(name):
    return unicodedata.normalize("NFD", name)


def captions_of(listing):
    return {video.video_id: [file.name for file in video.caption_files] for video in listing.videos}


@pytest.mark.parametrize(
    ("video", "captions"),
    [
        ("géométrie", decomposed("géométrie.fr.srt")),
        (decomposed("leçon/분수"), "leçon/분수.vtt"),
        ("Lesson 1", "lesson_1.SRT"),
        ("What is x?", "What is x_.en.srt"),
        *(("sums", f"sums{end}") for end in ("-en.vtt", "_pt_BR.srt", " - English.srt", " (French).srt", " [de].vtt")),
        *(
            ("sums", f"sums{end}")
            for end in (".mp4.srt", ".en.forced.srt", "_zh-Hans.vtt", ".en-orig.vtt", ".srt.sjson")
        ),
        *(("sums", name) for name in ("sums_transcript.txt", "Transcript - sums.docx", "subs_sums.srt.sjson")),
        *(("sums", name) for name in ("Subs/sums.srt", "captions/fr/sums.vtt", "Subs/sums/2_English.srt")),
        ("Week 1/Videos/sums", "Week 1/Captions/sums.vtt"),
        ("videos/week1/sums", "transcripts/week1/sums.txt"),
        ("sums/video", "sums/captions.vtt"),
        ("sums_720p", "sums.en.srt"),
        ("sums_default", "sums_Captions_English (United States).txt"),
        (f"{ZOOM}_1920x1080", f"{ZOOM}.transcript.vtt"),
        (f"{ZOOM}_gallery_1280x720 (1)", f"{ZOOM}.cc (1).vtt"),
        ("2024-03-05 Algebra/video1234567890", "2024-03-05 Algebra/closed_caption.txt"),
        (TEAMS, f"{TEAMS}-en-US.vtt"),
        (TEAMS, "Algebra.vtt"),
        ("Algebra - Recording", "Algebra - Transcript.docx"),
    ],
)
def test_captions_are_found(listing_of, video, captions):
    listing = listing_of({f"{video}.mp4": "", captions: "", "elsewhere/other.mp4": ""})
    assert captions_of(listing) == {video: [captions], "elsewhere/other": []}
    assert listing.notices == listing.failures == []


@pytest.mark.parametrize(
    ("videos", "captions"),
    [
        (["lesson1"], "lesson10.srt"),
        (["lesson"], "lesson-2.srt"),
        (["lesson"], "lesson-ii.srt"),
        (["lesson (1)"], "lesson.srt"),
        (["C"], "C++.srt"),
        *((["sums"], name) for name in ("sums.old.txt", "sums_notes.txt", "sums.chapters.vtt", "english.txt")),
        *((["sums"], name) for name in ("sums.json", "sums.docx", "notes/sums.txt")),
        ([f"{ZOOM}_640x360"], f"{ZOOM}newChat.txt"),
        (["week1/intro", "week2/sums"], "week2/intro.srt"),
        (["week1/intro", "week2/intro"], "Subs/intro.srt"),
        (["sums", "ratios"], "transcript.vtt"),
        (["1.2", "1-2"], "1_2.srt"),
        ([TEAMS, TEAMS.replace("0305", "0312")], "Algebra.vtt"),
    ],
)
def test_what_is_not_plainly_a_videos_captions_is_named_and_not_used(listing_of, videos, captions):
    listing = listing_of({**{f"{video}.mp4": "" for video in videos}, captions: "Some notes."})
    assert captions_of(listing) == {video: [] for video in videos}
    [notice] = listing.notices
    assert captions in notice and "not used" in notice


def test_the_whole_name_wins_and_every_view_of_a_recording_is_served(listing_of):
    media = ["solve.mp4", "solve-it.mp4", f"{ZOOM}.m4a", f"{ZOOM}_as_1920x1080.mp4"]
    assert captions_of(listing_of(dict.fromkeys([*media, "solve-it.srt", f"{ZOOM}.transcript.vtt"], ""))) == {
        "solve": [],
        "solve-it": ["solve-it.srt"],
        ZOOM: [f"{ZOOM}.transcript.vtt"],
        f"{ZOOM}_as_1920x1080": [f"{ZOOM}.transcript.vtt"],
    }


def test_the_wanted_language_comes_first_however_it_is_written(listing_of):
    best_first = ["a_pt-BR.srt", "a.Portuguese.srt", "a.por.forced.srt", "a.srt", "Subs/en/a.srt", "a-fr.vtt", "a.txt"]
    listing = listing_of(dict.fromkeys(["a.mp4", *best_first], ""), language="pt_br")
    assert captions_of(listing) == {"a": best_first}


def test_a_pairing_across_unrelated_folders_is_said(listing_of):
    listing = listing_of({"films/a.mp4": "", "sous-titres/a.srt": ""})
    assert captions_of(listing) == {"films/a": ["sous-titres/a.srt"]} and "another folder" in listing.notices[0]


def test_one_file_as_a_source_has_its_captions_and_names_nothing_else(listing_of):
    listing = listing_of(dict.fromkeys(["a.mp4", "Subs/a.srt", "b.mp4", "notes.pdf"], ""), "a.mp4")
    assert captions_of(listing) == {"a": ["Subs/a.srt"]} and listing.notices == []


def test_rows_and_links_find_files_whose_names_differ_in_form_case_or_folder(listing_of):
    media = [decomposed("é.mp4"), "videos/b.mp4", "c.mp4", "Clips/D.MP4", decomposed("ü.mp4")]
    tables = {"videos.csv": "video_id,media\né\nb\nc.mp4\nd,clips\\d.mp4\n", "links.csv": "video_id,skill_id\nü,s\n"}
    listing = listing_of(dict.fromkeys(media, "") | tables)
    ids = ["é", "b", "c.mp4", "d", decomposed("ü")]
    assert [(video.video_id, video.media.name) for video in listing.videos] == list(zip(ids, media, strict=True))
    assert listing.links[0]["video_id"] == decomposed("ü")


def test_the_demuxer_says_what_is_a_recording(listing_of, tmp_path):
    sound = write_media(tmp_path / "sound.m4a", sound=silence(0.2)).read_bytes()
    files = dict.fromkeys(["a.m4b", "Lecture 1.2", "b.mp4.crdownload"], sound) | {"app.ts": "let x = 1;"}
    listing = listing_of(files)
    assert [video.video_id for video in listing.videos] == ["Lecture 1.2", "a"]
    assert "app.ts" in listing.notices[0] and "b.mp4.crdownload" in listing.notices[1]
    assert [video.video_id for video in listing_of({}, "a.m4b").videos] == ["a"]


@pytest.mark.slow
@settings(max_examples=60)
@given(
    st.sets(st.lists(st.sampled_from(["a", "A", "1", "-", "_", " ", "en", "é", "(1)", "cc"]), min_size=1).map("".join))
)
def test_a_file_with_a_videos_very_name_goes_to_that_video_alone(stems):
    pairs = CaptionPairs(stems, [PurePosixPath(f"{stem}.srt") for stem in stems])
    assert all([file.name for file in pairs.files_for(stem, None)] == [f"{stem}.srt"] for stem in stems)
