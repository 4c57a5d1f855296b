import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.perseus import parse_perseus_exercise
from venet.errors import InputError
from venet.exercises.markup import readable_text


def widget(kind, **options):
    return {"type": kind, "options": options}


def item(content, hints=(), **widgets):
    named = {name.replace("_", " "): each for name, each in widgets.items()}
    return {"question": {"content": content, "widgets": named}, "hints": list(hints)}


def test_question_choices_images_and_hints():
    parsed = parse_perseus_exercise(
        item(
            "**Which is $\\dfrac12$?** [[☃ image 1]]\n[[☃ radio 1]]\n![A pie](${☣ LOCALPATH}/images/a.png) $x$",
            hints=[{"content": "Count [[☃ image 1]]", "widgets": {"image 1": widget("image", alt="the slices")}}],
            image_1=widget("image", alt="Two bars", caption="Bars"),
            radio_1=widget("radio", choices=[{"content": "$0.5$", "clue": "Right"}, {"isNoneOfTheAbove": True}]),
            radio_2=widget("radio", choices=[{"content": "leftover"}]),
        )
    )
    assert parsed.text == "Which is $\\dfrac12$? Two bars Bars\n\n- $0.5$\n- None of the above\n\nA pie $x$"
    assert parsed.hints == ["Count the slices"]
    assert parsed.tokens == ["which", "\\frac", "1", "2", "two", "bars", "bars", "0.5", "none", "above", "pie", "x"]


def test_groups_nest_and_hidden_help_counts_as_hints():
    inner = {"dropdown 1": widget("dropdown", choices=[{"content": "more"}, {"content": "less"}])}
    parsed = parse_perseus_exercise(
        item(
            "A [[☃ definition 1]] is [[☃ input 1]][[☃ explanation 1]][[☃ group 1]]",
            definition_1=widget("definition", togglePrompt="prime", definition="It has two factors."),
            input_1=widget("numeric-input", answers=[{"value": 97}]),
            explanation_1=widget("explanation", showPrompt="Why?", explanation="Try dividing."),
            group_1=widget("graded-group", content="It is [[☃ dropdown 1]].", widgets=inner),
        )
    )
    assert parsed.text == "A prime is ____\n\nIt is (more / less)."
    assert parsed.hints == ["It has two factors.", "Try dividing."]


def test_a_wrapped_item_and_drawing_labels():
    wrapped = {"id": "x", "itemData": json.dumps(item("See ![](web+graphie:${☣ LOCALPATH}/images/abc)"))}
    assert parse_perseus_exercise(wrapped, {"abc": "$1$ $2$"}).text == "See $1$ $2$"


@pytest.mark.parametrize("bad", ["null", "{", 5, [], {"answer": 1}])
def test_what_is_no_item_is_refused(bad):
    with pytest.raises(InputError):
        parse_perseus_exercise(bad)


@pytest.mark.parametrize(("copies", "depth"), [(1, 30), (10, 15)])
def test_nesting_and_expansion_have_limits(copies, depth):
    group = widget("group", content="x" * 100)
    for _ in range(depth):
        group = widget("group", content="[[☃ group 1]]" * copies, widgets={"group 1": group})
    with pytest.raises(InputError, match="limit"):
        parse_perseus_exercise(item("[[☃ group 1]]", group_1=group))


@pytest.mark.parametrize(
    ("marked_up", "text"),
    [
        ("<p>Is $a<b$ and $c>d$?</p><script>run()</script>", "Is $a<b$ and $c>d$?"),
        ("if a<b and c>d then", "if a<b and c>d then"),
        ("<b>Is</b> x<y and y>z?", "Is x<y and y>z?"),
        ('<ul><li>5&nbsp;&lt; 6</li><li><img src="a.png" alt="A bar"></li></ul>', "5 < 6\nA bar"),
        (r'<p>Find <script type="math/tex">x_1 * x_2</script> \(a &lt; b\)</p>', "Find $x_1 * x_2$ $a < b$"),
        (r"<code>\frac{1}{2}</code> of x<sup>2</sup>", r"$\frac{1}{2}$ of x^2"),
        ("Tom &amp; Ann at R&D", "Tom & Ann at R&D"),
        ("## Title\n*so* 2*3*4 and 2**3, see [this](https://example.org)", "Title\nso 2*3*4 and 2**3, see this"),
        (
            "|| Pets ||\ncat | dog\n:-: | -\n$1$ | $2$\n=====\n```alt\ntwo pets\n```",
            "Pets\ncat | dog\n$1$ | $2$\n\ntwo pets",
        ),
        (r"It costs \$5, $a_1 * b_2 * c$", r"It costs \$5, $a_1 * b_2 * c$"),
    ],
)
def test_markup_becomes_readable_text(marked_up, text):
    assert readable_text(marked_up) == text


def test_deep_html_is_read_up_to_a_limit():
    assert readable_text("<span>" * 4000 + "deep") == "deep"
    with pytest.raises(InputError, match="limit"):
        readable_text("<span>" * 6000)


KEYS = st.sampled_from(["content", "widgets", "radio 1", "options", "choices", "type", "alt", "hint", "gradedGroups"])
LEAVES = st.none() | st.booleans() | st.integers() | st.sampled_from(["[[☃ radio 1]]", "image", "group", "radio", "$x"])
ANY_JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=15)


@pytest.mark.slow
@given(ANY_JSON, ANY_JSON, ANY_JSON)
def test_any_field_may_be_missing_or_odd(question, odd_widget, hints):
    for shape in (question, {"content": "[[☃ radio 1]]", "widgets": {"radio 1": odd_widget}}):
        assert "☃" not in parse_perseus_exercise({"question": shape, "hints": hints}).text


@pytest.mark.slow
def test_real_items(shared_data):
    paths = [
        path for path in shared_data.glob("khan-samples/perseus-items/*/*.json") if not path.stem.endswith("-data")
    ]
    assert len(paths) == 141
    for path in paths:
        parsed = parse_perseus_exercise(path.read_text(encoding="utf-8"))
        assert not re.search(r"☃|☣|web\+graphie|!\[", " ".join([parsed.text, *parsed.hints])), path.name
