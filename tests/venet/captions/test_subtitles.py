"""WebVTT against section 6.1 of its specification, and the SRT that people write by hand."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.captions import clock
from venet.captions import subtitles
from venet.captions.reader import parse_captions

ONE, TWO = "00:01.000 --> 00:02.000", "00:03.000 --> 00:04.000"
BOTH = [(1, 2, "one"), (3, 4, "two")]
BY_THE_SPECIFICATION = {
    "no blank line after the signature": f"WEBVTT\n{ONE}\none\n\n{TWO}\ntwo",
    "no blank line after the header": f"WEBVTT - a title\nKind: captions\n{ONE}\none\n\n{TWO}\ntwo",
    "an arrow in the signature's line": f"WEBVTT a --> b\n\n{ONE}\none\n\n{TWO}\ntwo",
    "no blank line between cues": f"WEBVTT\n\n{ONE}\none\n{TWO}\ntwo",
    "a cue straight after an empty one": f"WEBVTT\n\n00:00.000 --> 00:00.500\n{ONE}\none\n\n{TWO}\ntwo",
    "two lines above the times": f"WEBVTT\n\na\nb\n{ONE}\none\n\n{TWO}\ntwo",
    "identifiers like other blocks": f"WEBVTT\n\nSTYLE\n{ONE}\none\n\nNOTE 2\n{TWO}\ntwo",
    "a time for an identifier": f"WEBVTT\n\n00:00.500\n{ONE}\none\n\n7\n{TWO}\ntwo",
    "a cue straight after a note": f"WEBVTT\n\n{ONE}\none\n\nNOTE a\nb\nc\n{TWO}\ntwo",
    "notes with arrows": f"WEBVTT\n\nNOTE 1 --> 2\n\n{ONE}\none\n\nNOTE\n1 --> 2\n\n{TWO}\ntwo\n\nNOTE end",
    "styles and regions": f"WEBVTT\n\nREGION\nid:a\n\nSTYLE\n::cue {{}}\n\n{ONE} region:a\none\n\n{TWO}\ntwo",
    "any white space in the times": "WEBVTT\n\n\t00:01.000\t-->\f00:02.000\none\n\n  00:03.000-->00:04.000\t\ntwo",
    "hours of any width": "WEBVTT\n\n0:00:01.000 --> 000:00:02.000\none\n\n00:03.000 --> 00000:00:04.000\ntwo",
    "settings that mean nothing": f"WEBVTT\n\n{ONE} colour:red wide\none\n\n{TWO}align:end\ntwo",
    "a line of spaces within a cue": f"WEBVTT\n\n{ONE}\n \none\n\n{TWO}\nt<b></b>wo\n \n",
    "many blank lines": f"WEBVTT\n\n\n\n{ONE}\none\n\n\n\n{TWO}\ntwo\n\n\n",
    "cues out of order": f"WEBVTT\n\n{TWO}\ntwo\n\n{ONE}\none",
    "tags": f"WEBVTT\n\n{ONE}\n<v.loud Ann Lee><lang en>o<00:01.500>n&#101;\n\n{TWO}\n<ruby>two<rt>tu</rt></ruby>",
}
PLAIN_ALL_THE_SAME = {
    "no fraction": "1\n00:00:01 --> 00:00:02\none\n\n2\n00:00:03,000 --> 00:00:04\ntwo",
    "minutes and seconds": "0:01 --> 0:02\none\n\n0:03 --> 0:04\ntwo",
    "other arrows": "1\n00:00:01,000 -> 00:00:02,000\none\n\n2\n00:00:03,000 —> 00:00:04,000\ntwo",
    "colons before the fraction": "1\n00:00:01:000 --> 00:00:02:000\none\n\n2\n00:00:03:00 --> 00:00:04:00\ntwo",
    "a thousand milliseconds": "1\n00:00:00,1000 --> 00:00:02,000\none\n\n2\n00:00:03,000 --> 00:00:04,000\ntwo",
    "no blank lines": f"1\n{ONE}\none\n2\n{TWO}\ntwo",
    "doubled line ends": f"1\n{ONE}\none\n\n2\n{TWO}\ntwo\n".replace("\n", "\n\n"),
    "text beside the times": f"1 {ONE} one\n2 {TWO} X1:10 X2:20 Y1:1 Y2:2\ntwo",
    "a blank line above the text": f"WEBVTT\n\n{ONE}\n\none\n\n{TWO}\ntwo",
    "pieces of a stream": f"WEBVTT\n\n{ONE}\none\n\nWEBVTT\nX-TIMESTAMP-MAP=MPEGTS:0\n\n{ONE}\none\n\n{TWO}\ntwo",
}


@pytest.mark.parametrize("name", BY_THE_SPECIFICATION | PLAIN_ALL_THE_SAME)
def test_odd_cues_are_read(name):
    assert parse_captions((BY_THE_SPECIFICATION | PLAIN_ALL_THE_SAME)[name]) == (BOTH, "", None)


@pytest.mark.parametrize("text", ["x --> y", "3:4 --> 6:8", "NOTE the sign", "STYLE", "42", "a\n \nb"])
@pytest.mark.parametrize("header", ["", "WEBVTT\n\n"])
def test_text_that_looks_like_the_format_stays_text(header, text):
    captions = parse_captions(f"{header}{ONE}\n{text}\n\n{TWO}\ntwo")
    assert captions == ([(1, 2, " ".join(text.split())), BOTH[1]], "", None)


@pytest.mark.parametrize(
    "timing",
    ["00:02.x --> 00:03.000", "00:02.000 -->", "--> 00:03.000", "00:72.000 --> 00:73.000", "2 --> 3", "a --> b", ""],
)
@pytest.mark.parametrize("header", ["", "WEBVTT\n\n"])
def test_each_cue_that_is_left_out_is_counted(header, timing):
    broken = "\n".join(filter(None, ["2", timing, "lost"]))
    captions = parse_captions(f"{header}1\n{ONE}\none\n\n{broken}\n\n{broken}\n\n4\n{TWO}\ntwo")
    assert captions.cues == BOTH and captions.damage.startswith("2 cue(s)")


def test_text_after_a_blank_line_is_kept_in_srt_and_counted_in_webvtt():
    text = f"{ONE}\none\n\nmore\n\n{TWO}\ntwo"
    assert parse_captions(text) == ([(1, 2, "one more"), BOTH[1]], "", None)
    assert parse_captions(f"WEBVTT\n\n{text}").cues == BOTH and "line 6" in parse_captions(f"WEBVTT\n\n{text}").damage


@pytest.mark.parametrize(
    ("timings", "times"),
    [
        (["0:0:0.0 --> 0:0:3.5", "0:0:3.90 --> 0:0:3.640"], [(0, 3.005), (3.09, 3.64)]),
        (["0:0:1.20 --> 0:0:2.250", "0:0:4.70 --> 0:0:8.110"], [(1.02, 2.25), (4.07, 8.11)]),
        (["00:00:01.5 --> 00:00:02.25", "00:00:03.125 --> 00:00:04.5"], [(1.5, 2.25), (3.125, 4.5)]),
        (["0:0:1.5 --> 0:0:2.05", "0:0:3.125 --> 0:0:4.5"], [(1.5, 2.05), (3.125, 4.5)]),
    ],
)
def test_a_short_fraction_is_milliseconds_only_in_a_file_that_pads_nothing(timings, times):
    cues = parse_captions("WEBVTT\n\n" + "".join(f"{timing}\nwords\n\n" for timing in timings)).cues
    assert [cue[:2] for cue in cues] == times


@settings(derandomize=True, max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "id\n", "12\n", "NOTE\n"]),
            st.sampled_from([" --> ", "-->", "\t-->\t"]),
            st.booleans(),
            st.sampled_from(["\n\n", "\n\n\n", "\n \n", "\n\nNOTE aside\n\n"]),
        ),
        min_size=1,
    )
)
def test_every_cue_is_read_or_counted(layouts):
    text, expected, skipped = "WEBVTT\n\n", [], []
    for second, (identifier, arrow, is_broken, gap) in enumerate(layouts):
        end = "00:00:xx.000" if is_broken else clock(second + 1, ".")
        text += f"{identifier}{clock(second, '.')}{arrow}{end}\nword {second}{gap}"
        expected += [] if is_broken else [(second, second + 1, f"word {second}")]
    assert subtitles.parse_vtt(text, skipped) == expected and len(skipped) == len(layouts) - len(expected)
