import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.exercises.math_spans import split_math
from venet.exercises.tex import tokenise_tex
from venet.exercises.tokens import tokenise, without_tex


@pytest.mark.parametrize(
    ("spellings", "tokens"),
    [
        ([r"\dfrac12", r"\frac{1}{2}", r"\tfrac 1 2", r"{1\over2}", "½", r"\blue{\frac{\red1}{2}}"], r"\frac 1 2"),
        ([r"\blueE7", "7", r"\color{red}{7}", r"\textcolor{#123}7", r"\large{7}", r"\7", r"\phantom{1}7"], "7"),
        (["1{,}000", "1000", "1,000", r"1\,000", r"\blue1{,}\red{00}0"], "1000"),
        ([r"\left(x\right)", "(x)", r"\bigl( x \bigr)"], "( x )"),
        ([r"a\ge b", r"a\geq b", "a≥b", r"a \geqslant b"], r"a \geq b"),
        ([r"a\ne b", r"a\not= b", "a≠b"], r"a \neq b"),
        (["x^2", "x^{2}", "x²", r"x\^{2}", "{x}^{{2}}"], "x ^ 2"),
        (["x_1^2", "x^2_1"], "x _ 1 ^ 2"),
        ([r"90^\circ", r"90^{\circ}", r"90\degree", "90°"], r"90 \degree"),
        (["f'", r"f^{\prime}"], "f '"),
        ([r"\sqrt2", r"\sqrt{2}", r"\sqrt[2]{2}"], r"\sqrt 2"),
        ([r"\lcm", r"\operatorname{lcm}"], r"\lcm"),
        ([r"\RR", r"\mathbb{R}", r"\mathbb R"], r"\RR"),
        ([".5", "0.5", "0{,}5"], "0.5"),
        ([r"\text{cost}", r"\textbf{ Cost }", r"\mathrm{cost}", r"\text{\blue{cost}}"], "cost"),
        ([r"\$5", r"\blueD{\$5}", r"\text{\$5}"], r"\$ 5"),
        ([r"\begin{array}{cc}1&2\\[2pt]3\end{array}", r"1\quad2\\3"], "1 2 3"),
        (["(2,100)", "(2, 100)"], "( 2 100 )"),
    ],
)
def test_the_same_mathematics_gives_the_same_tokens(spellings, tokens):
    for tex in spellings:
        assert tokenise(f"${tex}$") == tokens.split(), tex


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (r"\text{cost}", "cost"),
        (r"\text{cost}", r"\cos t"),
        (r"\$5", "5"),
        (r"5\%", "5"),
        ("x^{23}", "x^23"),
        ("x^{2+1}", "x^2+1"),
        (r"\frac{1}{23}", r"\frac{12}{3}"),
        (r"\frac{a+b}{c}", r"\frac{a}{b+c}"),
        (r"\frac123", r"\frac1{23}"),
        (r"\sqrt[3]{8}", r"\sqrt{38}"),
        (r"\le", r"\left"),
        ("1.5", "15"),
        ("A", "a"),
    ],
)
def test_different_things_stay_apart(one, other):
    assert tokenise(f"${one}$") != tokenise(f"${other}$")


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        (r"costs \$5 or \$6", []),
        ("costs $5 and a pen costs $2", []),
        (r"$\text{a $b$}$ c", [r"\text{a $b$}"]),
        ("$a\n\nb$", []),
        ("one $ alone", []),
        ("$7$ mice and $x$$y$", ["7", "x", "y"]),
        (r"$$a$$, \(b\) and \[c\]", ["a", "b", "c"]),
        ("$a}$ b", ["a}"]),
    ],
)
def test_where_mathematics_starts_and_ends(text, formulas):
    assert [span.text for span in split_math(text) if span.is_math] == formulas


def test_prose_shares_tokens_with_tex_and_loses_only_stop_words():
    assert tokenise("Is the price not 1,000 × 5%?") == ["price", "not", *tokenise(r"$1{,}000 \times 5\%$")]


def test_text_for_an_encoder_has_no_decoration():
    assert without_tex(r"Pay \$5 for $\blueD{\dfrac12}\times\square$ ____") == "Pay $5 for 1/2 times"


@pytest.mark.parametrize("unit", ["{", r"\sqrt", r"\frac{", "x^", r"\text{$", r"\blue", r"\not", "}"])
def test_deep_nesting_keeps_its_content(unit):
    assert "7" in tokenise_tex(unit * 5000 + " 7")


PIECES = [*"{}$^_\\&[]().,12x \n", r"\frac", r"\text", r"\left", r"\blueE", r"\begin", r"\over", r"\sqrt", r"\mathrm"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_unbalanced_input_gives_only_plain_tokens(tex):
    assert all(type(token) is str and token.strip() for token in tokenise(tex) + tokenise(f"${tex}$"))


@given(st.lists(st.sampled_from(["1", "23", "x", "+", r"\pi ", r"\frac{a}{4}"]), min_size=1, max_size=8), st.data())
def test_colour_never_changes_tokens(atoms, data):
    coloured = [rf"\greenD{{{atom}}}" if data.draw(st.booleans()) else atom for atom in atoms]
    assert tokenise_tex("".join(coloured)) == tokenise_tex("".join(atoms))
