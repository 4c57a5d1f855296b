"""A number has the same stems in a question and in a caption."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.exercises.spoken import spoken
from venet.exercises.tokens import tokenise, without_tex
from venet.text.analyser import analyser_for
from venet.text.decoding import one_line

# The signs between groups of digits and before decimals, and the digits.
STYLES = [
    ("en", ",", ".", "0123456789"),
    ("en", "", ".", "0123456789"),
    ("de", ".", ",", "0123456789"),
    ("de", "\u202f", ",", "0123456789"),
    ("fr", "\u202f", ",", "0123456789"),
    ("ru", "\xa0", ",", "0123456789"),
    ("zh", ",", ".", "０１２３４５６７８９"),
    ("hi", ",", ".", "०१२३४५६७८९"),
    ("ar", "٬", "٫", "٠١٢٣٤٥٦٧٨٩"),
]
IN_TEX = str.maketrans({",": "{,}", "\u202f": r"\,", "\xa0": "~", "%": r"\%", "−": "-"})


def asked(question, language):
    return analyser_for(language).stems((spoken if language == "en" else without_tex)(question))


def said(caption, language):
    return analyser_for(language).stems(one_line(caption))


@pytest.mark.slow
@given(
    style=st.sampled_from(STYLES),
    whole=st.integers(0, 10**10),
    decimals=st.text("0123456789", max_size=4),
    sign=st.sampled_from(["", "-", "−"]),
    unit=st.sampled_from(["", "%", " %"]),
)
def test_any_number_has_one_stem_on_both_sides(style, whole, decimals, sign, unit):
    language, group, point, digits = style
    number = f"{whole:,}".replace(",", group) + (decimals and point + decimals)
    written = sign + number.translate(str.maketrans("0123456789", digits)) + unit
    stems = said(f"zq {written}.", language)
    assert asked(f"zq ${written.translate(IN_TEX)}$.", language) == asked(f"zq {written}.", language) == stems
    assert [stem for stem in stems if stem[0].isdigit()] == [f"{whole}{decimals and '.'}{decimals}"]


@given(st.sampled_from(["en", "fr", "de", "hi"]), st.lists(st.integers(0, 99), min_size=3, max_size=6))
def test_a_list_stays_its_numbers(language, numbers):
    written = ",".join(map(str, numbers))
    assert asked(f"${written}$", language) == said(written, language) == [*map(str, numbers)]


@pytest.mark.parametrize(
    ("language", "formulas", "captions", "stems"),
    [
        ("en", ["1{,}200", "1,200", r"1\,200", r"\blue1{,}200"], ["1,200", "1200", "1\u2009200"], "1200"),
        ("fr", ["1{,}200", "1,200", "1.200"], ["1,200", "1.200"], "1.200"),
        ("de", ["1.200", "1{.}200", r"1\,200"], ["1.200", "1 200"], "1200"),
        ("fr", ["3{,}5", "3,5", "3.5"], ["3,5", "3.5"], "3.5"),
        ("hi", ["1{,}20{,}000", "120000"], ["1,20,000", "120,000"], "120000"),
        ("en", [".5", "0.5"], [".5", "0.5"], "0.5"),
        ("en", [r"\dfrac34", "3/4", "¾"], ["3/4", "3 / 4", "¾", "3⁄4"], "3/4"),
        ("fr", [r"\dfrac34", "3/4", "¾"], ["3/4", "¾"], "3/4"),
        ("en", [r"1\frac12"], ["1 1/2", "1½"], "1 1/2"),
        ("en", [r"\frac{2.5}{1{,}000}"], ["2.5/1,000"], "2.5/1000"),
        ("en", [r"50\%"], ["50%", "50 percent", "50 per cent"], "50 percent"),
        ("en", ["-5"], ["-5", "−5", "–5", "(-5)", "negative 5"], "negat 5"),
        ("en", [r"3\quad5"], ["3-5", "3 - 5", "3--5"], "3 5"),
        ("en", ["10^2"], ["10²", "10 squared"], "10 squar"),
        ("en", ["10^{-4}"], ["10⁻⁴"], "10 negat 4"),
        ("fr", ["10^2"], ["10²"], "10 2"),
        ("en", ["(2,100)", r"2\quad100"], ["(2,100)", "2, 100"], "2 100"),
        ("fr", ["(2,100)", r"2\quad100"], ["(2,100)", "2, 100"], "2 100"),
        ("en", ["120, 135, 140"], ["120 135 140"], "120 135 140"),
    ],
)
def test_spellings_of_the_same_numbers(language, formulas, captions, stems):
    for formula in formulas:
        assert asked(f"${formula}$", language) == stems.split(), formula
    for caption in captions:
        assert said(caption, language) == stems.split(), caption


@pytest.mark.parametrize("language", ["en", "fr"])
@pytest.mark.parametrize("question", ["$5$ $100$", "$5$\n\n100", "5 $100$", r"$5 \\ 100$"])
def test_numbers_that_only_stand_side_by_side_are_not_joined(question, language):
    assert asked(question, language) == ["5", "100"]


def test_the_published_tokens_have_one_spelling_in_every_language():
    assert tokenise(r"$1{,}200 + 3{,}5 + \frac34$") == ["1200", "+", "3.5", "+", r"\frac", "3", "4"]
