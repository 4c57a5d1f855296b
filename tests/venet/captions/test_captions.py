import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.captions.cues import has_speech
from venet.captions.reader import parse_captions, read_captions
from venet.captions.transcript import spread
from venet.errors import InputError

EXPECTED = [(1.0, 2.5, "Tom & Ann say x<y and y>z"), (62.25, 64.0, "The answer is 42")]
SRT = (
    "1\n00:00:01,000 --> 00:00:02,500\n<i>Tom</i> & Ann say\nx<y and y>z\n\n"
    "2\n00:01:02,250 --> 00:01:04,000\n{\\an8}The answer is\n42\n"
)
VTT = (
    "WEBVTT\n\nNOTE not spoken\n\nfirst\n00:01.000 --> 00:02.500 align:start\n<v Bo>Tom &amp; <c.red>Ann</c> say\n"
    "x&lt;y and y&gt;z\n\nNOTE nor this\n\nsecond\n01:02.250 --> 01:04.000\nThe answer is\n42\n"
)
FORMATS = {
    "srt": SRT,
    "srt without numbers": re.sub(r"(?m)^[12]\n", "", SRT),
    "srt under a title": "My lesson\n\n" + SRT,
    "srt with trailing spaces": SRT.replace("\n", " \n"),
    "vtt": VTT,
    "vtt with trailing spaces": VTT.replace("\n", " \n"),
    "sbv": "0:00:01.000,0:00:02.500\nTom & Ann say\nx<y and y>z\n\n0:01:02.250,0:01:04.000\nThe answer is 42\n",
    "ttml": '<tt xmlns="http://www.w3.org/ns/ttml" xmlns:p="http://www.w3.org/ns/ttml#parameter" p:tickRate="100">'
    '<body><div><p begin="100t" dur="1.5s">Tom &amp; <span>Ann</span> say<br/>x&lt;y and y&gt;z</p></div>'
    '<div begin="60s"><p begin="00:00:02.250" end="4s">The answer is 42</p></div></body></tt>',
    "dfxp": '<tt xmlns="http://www.w3.org/2006/10/ttaf1"><body><div><p begin="1s" end="2.5s">Tom &amp; Ann say '
    'x&lt;y and y&gt;z</p><p begin="62.25s" end="64s">The answer is 42</p></div></body></tt>',
    "json3": '{"events": [{"tStartMs": 0, "dDurationMs": 9000}, {"tStartMs": 1000, "dDurationMs": 1500, "segs": '
    '[{"utf8": ">> Tom &"}, {"utf8": " Ann say x<y and y>z"}]}, {"tStartMs": 3000, "segs": [{"utf8": "\\n"}]}, '
    '{"tStartMs": 62250, "dDurationMs": 1750, "segs": [{"utf8": "The answer is 42"}]}]}',
    "srv1": '<transcript><text start="1" dur="1.5">&lt;b>Tom&lt;/b> &amp;amp; Ann say x&amp;lt;y and y&amp;gt;z</text>'
    '<text start="62.25" dur="1.75">The answer is 42</text></transcript>',
    "srv3": '<timedtext format="3"><body><p t="1000" d="1500"><s>Tom</s><s t="200"> &amp; Ann say x&lt;y and y&gt;z</s>'
    '</p><p t="62250" d="1750">The answer is 42</p></body></timedtext>',
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_cues(name):
    assert parse_captions(FORMATS[name]) == (EXPECTED, "", None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end):
    path = tmp_path / "a.srt"
    path.write_bytes(SRT.replace("The answer is", "Café été").replace("\n", line_end).encode(encoding))
    assert read_captions(path).cues[1] == (62.25, 64.0, "Café été 42")


def test_rolling_captions_give_each_line_once_even_one_said_twice():
    shown = [" \none<00:00:00.500><c> two</c>", "one two\n ", "one two\nno", "no\n ", "no\nno", "no\n ", "no\nend"]
    times = [0, 1.99, 2, 3.99, 4, 5.99, 6, 8]
    text = "WEBVTT\n\n" + "".join(
        f"00:{times[i]:06.3f} --> 00:{times[i + 1]:06.3f}\n{each}\n\n" for i, each in enumerate(shown)
    )
    assert [(cue.start_seconds, cue.text) for cue in parse_captions(text).cues] == [
        (0, "one two"),
        (2, "no"),
        (4, "no"),
        (6, "end"),
    ]


def test_repeats_in_ordinary_captions_are_kept():
    text = "WEBVTT\n\n" + "".join(f"00:0{second}.000 --> 00:0{second + 1}.000\ntimes two\n\n" for second in range(3))
    assert len(parse_captions(text).cues) == 3


def test_a_cue_with_a_broken_time_is_reported_and_the_rest_kept():
    captions = parse_captions(SRT.replace("00:01:02,250", "00:01:xx,250"))
    assert captions.cues == EXPECTED[:1]
    assert "line 7" in captions.damage


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("<html><body>404</body></html>", "does not hold"),
        ("WEBVTT\n\nno cue stands here\n", "no cue"),
        ('<tt><body><p begin="soon">a</p></body></tt>', "not a TTML time"),
        ('{"events": [', "not valid JSON"),
        ('{"other": 1}', "does not hold"),
        ("<transcript><text", "damaged"),
        ('<transcript><text start="nan">a</text></transcript>', "not a number"),
        ('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><transcript/>', "entities"),
    ],
)
def test_what_is_not_captions_is_refused_with_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_captions(text)


def test_binary_is_not_a_transcript(tmp_path):
    (tmp_path / "a.txt").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(InputError, match="not a text file"):
        read_captions(tmp_path / "a.txt")


def test_an_untimed_transcript_is_spread_over_the_duration():
    text = parse_captions("One two three.\nFour!", may_be_untimed=True).untimed_text
    assert spread(text, 8) == [(0, 6, "One two three."), (6, 8, "Four!")]
    assert spread(text, None)[-1].end_seconds == 1.6


def test_a_transcript_with_clock_times_keeps_them():
    cues = parse_captions("0:05\nfirst words\n1:10\nlast", may_be_untimed=True).cues
    assert cues == [(5, 70, "first words"), (70, 70.4, "last")]


def test_sound_labels_are_not_speech():
    assert not has_speech(["[Music]", "♪ (applause) ♪"])
    assert has_speech(["[Teacher] hello"])


@pytest.mark.slow
@given(
    st.sampled_from(list(FORMATS.values())),
    st.integers(0, 300),
    st.integers(0, 20),
    st.text('<>&:,.-\n 0a{"', max_size=4),
)
def test_damaged_files_are_read_or_refused_but_never_crash(text, position, length, inserted):
    try:
        cues = parse_captions(text[:position] + inserted + text[position + length :]).cues
    except InputError:
        return
    assert all(0 <= cue.start_seconds <= cue.end_seconds and cue.text for cue in cues)


def test_real_files(shared_data):
    folder = shared_data / "captions"
    read = {path.name: read_captions(path) for path in folder.iterdir() if path.suffix != ".md"}
    words = {name: " ".join(cue.text for cue in captions.cues).split() for name, captions in read.items()}
    for name, captions in read.items():
        assert words[name] and not captions.damage, name
        assert not re.search(r"[<>{}\ufeff\ufffd]|&\w*#?\w+;|NOTE", " ".join(words[name])), name
    assert len(words["youtube_auto_rolling.vtt"]) == 929
    assert [word.rstrip(".") for word in words["youtube_auto_rolling.vtt"][:900]] == words[
        "youtube_auto_deduplicated.srt"
    ][:900]
    assert read["bom_utf16le.srt"] == read["bom_utf8.srt"]
