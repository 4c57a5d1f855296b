import pytest
from bs4 import BeautifulSoup
from hypothesis import given, seed
from hypothesis import strategies as st

from venet.errors import InputError
from venet.exercises.markup import readable_text
from venet.exercises.math_spans import split_math
from venet.exercises.parsing import parse_text_exercise, stored_exercise
from venet.exercises.perseus import render_with_pictures


def formulas(marked_up):
    return [span.text for span in split_math(readable_text(marked_up)) if span.is_math]


@pytest.mark.parametrize(
    "text",
    [
        "A tutor earns $15/hour and a trainee earns $9/hour.",
        "Compare the small box ($5) with the large box ($8).",
        "Un cahier coûte 5$ et un crayon coûte 3$. Quel est le total ?",
        "Il a 2,50 $ + 3 $ et dépense 1 $.",
        "A notebook costs $5 and an eraser costs $.75.",
        "Tickets are $5-$10, or $5 + $3 = $8.",
        "It fell from $ 40 to $ 30.",
        "It was US$5 and is now CA$7.",
        "Stock A lost -$5 and stock B lost $-3.",
        "Price ($) against total cost ($)",
        "Give the cost in $ and the profit in $.",
        "一本书$5，一支笔$2。",
        "R$ 5,00 e R$ 10,00",
        "Prices:\n- 5$\n- 6$\n- 7$",
        "A pen costs $2 for 1 m^2 and a book costs $3.",
        "How do ^a$ and ^b$ differ?",
        "#include is C, and __init__ is Python.",
        "In HTML, what does <h1><b>hello</b></h1> show?",
        "What do $HOME and $PATH hold?",
        "What does =$A$1+$B$2 give?",
        "Is it 2 ** 8 or 2*3*4?",
        "What does the <b> tag do?",
        "What does <br> do, and how is <p> different?",
        "Is the text between <b> and </b> bold?",
        'What does <a href="x"> start?',
        "Which tag is bold?\n- <b>\n- <br>\n- <img>",
        "Is List<String> a List<T>?",
        "Is <note><to>Ann</to></note> well formed?",
        "What do `echo $HOME` and `echo $PATH` print, and does `\\(a\\)` match `<b>x</b>`?",
    ],
)
def test_prices_code_and_tags_that_are_asked_about_stay(text):
    assert readable_text(text) == text
    assert formulas(text) == []


@pytest.mark.parametrize(
    ("marked_up", "found"),
    [
        ("It costs $5. Solve $x + 1 = 2$.", ["x + 1 = 2"]),
        ("Pay $5 on each of $n$ days, and $3 more.", ["n"]),
        (r"Pay $5 for \(x\) and $6 for \(y\).", ["x", "y"]),
        ("$5x + 3 = 18$, $ AB = CD $, $2$ and $3$", ["5x + 3 = 18", "AB = CD", "2", "3"]),
        ("<table><tr><td>$</td><td>cost</td><td>$</td></tr></table>", []),
        ("<p><b>$5</b> and <b>$6</b></p>", []),
        ('<p><a href="/?a=$x">one</a> <a title="y$">two</a></p>', []),
        (r"<p>\(a &lt; b<br>+ c\)</p>", ["a < b + c"]),
        (r"<p><code>\(\d+\)</code> and <code>C:\times</code></p>", []),
        (r"\begin{document} and \begin{cases}1\\2\end{cases}", [r"\begin{cases}1\\2\end{cases}"]),
        (r'<img alt="2\pi r"> <img alt="A disc of area \pi">', [r"2\pi r"]),
        ("$latex a$, $`b`$ and [math]c[/math]", ["a", "b", "c"]),
        ("```math\nx^2\n```", ["x^2"]),
    ],
)
def test_mathematics_is_found_only_in_prose(marked_up, found):
    assert formulas(marked_up) == found


def math(content):
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML">{content}</math>'


THREE_QUARTERS = "<mfrac><mn>3</mn><mn>4</mn></mfrac>"
ANNOTATED = f'<semantics>{THREE_QUARTERS}<annotation encoding="application/x-tex">\\frac34</annotation></semantics>'


@pytest.mark.parametrize(
    ("written", "tex"),
    [
        *(
            (written, r"\frac{3}{4}")
            for written in (
                math(THREE_QUARTERS),
                math(ANNOTATED),
                math("<apply><divide/><cn>3</cn><cn>4</cn></apply>"),
                "<m:math><m:mfrac><m:mn>3</m:mn><m:mn>4</m:mn></m:mfrac></m:math>",
                "«math»«mfrac»«mn»3«/mn»«mn»4«/mn»«/mfrac»«/math»",
                r"[tex]\frac34[/tex]",
                r"[mathjaxinline]\frac34[/mathjaxinline]",
                r'<img class="equation_image" data-equation-content="\frac34" alt="LaTeX: \frac34">',
                '<img src="/equation_images/%255Cfrac34?scale=1">',
                r'<img class="texrender" alt="\frac34" src="a.gif">',
                '<img src="https://latex.codecogs.com/svg.image?%5Cfrac&space;34">',
                '<img data-mathml="«math»«mfrac»«mn»3«/mn»«mn»4«/mn»«/mfrac»«/math»" alt="3 over 4">',
                f'<span class="katex">{math(ANNOTATED)}<span class="katex-html"><span>4</span>3</span></span>',
                r'<span class="math-tex">\(\frac34\)</span>',
            )
        ),
        (math("<msup><mi>x</mi><mrow><mi>n</mi><mo>&minus;</mo><mn>1</mn></mrow></msup>"), "x^{n-1}"),
        (
            math("<msqrt><mn>5</mn><mi>π</mi><mi>r</mi></msqrt><mroot><mi>a</mi><mn>3</mn></mroot>"),
            r"\sqrt{5\pi r}\sqrt[3]a",
        ),
        (math("<mi>sin</mi><mo>&#x2061;</mo><mfenced><mi>ρ</mi><mi>y</mi></mfenced>"), r"\sin(\rho,y)"),
        (
            math("<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><mover><mi>v</mi><mo>→</mo></mover>"),
            r"\sum_i^n\vec v",
        ),
        (
            math("<mo>[</mo><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable><mo>]</mo>"),
            r"\begin{bmatrix}1&2\end{bmatrix}",
        ),
        (r"\begin{align*}a - b &= 1\end{align*}", "a-b=1"),
    ],
)
def test_a_formula_gives_the_same_tokens_however_it_is_written(written, tex):
    twin = parse_text_exercise(f"Simplify ${tex}$ now.").tokens
    assert parse_text_exercise(f"Simplify {written} now.").tokens == twin
    assert parse_text_exercise(f"<p>Simplify {written} now.</p>").tokens == twin


@pytest.mark.parametrize(
    ("marked_up", "text"),
    [
        ("Why?\n\n```python\ndef __init__(**a):\n    # $a $b\n```", "Why?\ndef __init__(**a):\n    # $a $b"),
        ("Why?\n\n    x = a**2 + __b__\n", "Why?\nx = a**2 + __b__"),
        ("<p>Why?</p><pre><code>if a &lt; b:\n  <span>go</span>()</code></pre>", "Why?\nif a < b:\n  go()"),
        ("<p>Is &lt;b&gt; or &amp;lt; in <code>&lt;i&gt;</code>?</p>", "Is <b> or &lt; in <i>?"),
        ("<p>What does the <b> tag do to *a* and __b__?</p>", "What does the <b> tag do to *a* and __b__?"),
        ("<p>Is <code>$a$</code> the same as $a$?</p>", r"Is \$a\$ the same as $a$?"),
        ("In <b>HTML</b>, what is <i>bold</i>?", "In HTML, what is bold?"),
        ("One<br>two <br> Three", "One\ntwo\nThree"),
        ("{mlang en}Area{mlang}{mlang de}Fläche{mlang}", "Area Fläche"),
        ('<span lang="en" class="multilang">Area</span><span lang="de" class="multilang">Fläche</span>', "Area Fläche"),
        ("It is {1:NUMERICAL:=49:0#Right} or {:SA:=$5~%50%$6}.", "It is ____ or ____."),
        (r"It is {2:MCV:=\(\frac{1\}{2\}\)#Yes~%-50%one#No}.", r"It is ($\frac{1}{2}$ / one)."),
    ],
)
def test_a_document_is_read_by_its_own_markup(marked_up, text):
    assert readable_text(marked_up) == text


def test_markup_keeps_pictures_tables_and_code_and_marks_formulas():
    image = {"type": "image", "options": {"alt": "A $2$ by 3 grid", "backgroundImage": {"url": "web+graphie://h/a"}}}
    content = "**Pay \\$5** for $a<b$ `<i>` [[☃ image 1]]\n\nx | y\n- | -\n1 | ![](https://h/b.png)\n\n- > 5\n- + 2"
    item = {"question": {"content": content, "widgets": {"image 1": image}}, "hints": [{"content": "$$x$$"}]}
    stored = stored_exercise(*render_with_pictures(item, {}))
    page = BeautifulSoup(stored.markup, "html.parser")
    assert [picture["src"] for picture in page.select("p img, td img")] == ["https://h/a.svg", "https://h/b.png"]
    assert [each.text for each in page.select("strong, .math, code, th, li")] == [
        *("Pay $5", "a<b", "<i>", "x", "y", "> 5", "+ 2")
    ]
    assert "A $2$ by 3 grid" in stored.text
    assert stored.hints_markup == '<div class="hint"><p><span class="math display">x</span></p></div>'


def test_a_pictures_data_does_not_count_as_text():
    picture = f'<img alt="A map" src="data:image/png;base64,{"A" * 300_000}">'
    stored = stored_exercise(f"<p>Where? {picture}</p>", [])
    assert (stored.text, stored.hints_markup) == ("Where? A map", None) and picture in stored.markup


def test_deep_mathml_is_refused():
    with pytest.raises(InputError, match="limit"):
        readable_text(math("<mrow>" * 200 + "</mrow>" * 200))


BITS = [
    *"$`*_\\{}|x5 \n",
    "```\n",
    "<p>",
    "</p>",
    "<code>",
    "</code>",
    "<math>",
    "</math>",
    "<mfrac>",
    "<apply>",
    "&lt;",
]
BITS += [r"\(", r"\)", "![", "](a)", '<img alt="', '">', "{1:MC:", "- ", "<!--", "-->", "&#983040;", "<root/>"]


@seed(17)
@given(st.lists(st.sampled_from(BITS), max_size=20).map("".join))
def test_any_mixture_is_read_and_no_stand_in_is_left(text):
    for marked_up in (text, f"<p>{text}</p>"):
        stored = stored_exercise(marked_up, [])
        assert all(character < "\U000f0000" for character in stored.text + (stored.markup or ""))
