import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from tasks.sources.packages.gift import gift_question
from tests.support.packages import Read
from venet.errors import InputError
from venet.exercises.markup import readable_text

BANK = """$CATEGORY: $course$/top/Géométrie/Aires

// [id:A7]
::Carré::Quelle est l’aire, à 5 € le m² ? {=4 #Oui ~8 ####Multipliez.}

Un texte sans question.
"""


@pytest.mark.parametrize(
    ("source", "text", "hints"),
    [
        ("Ice is {~hot#No =cold ~%50%cool} today.", "Ice is ____ today. - hot - cold - cool", ["No"]),
        ("Pairs {=b->2 =a->1}", "Pairs - b - a - 1 - 2", []),
        ("Name it. {=secret#Good =hidden}", "Name it.", ["Good"]),
        ("Pi? {#3.14:0.01 ####Measure.}", "Pi?", ["Measure."]),
        ("Round? {TRUE#Look again#Yes}", "Round? - True - False", ["Look again", "Yes"]),
        (r"Is \{1\} \= \#2? {}", "Is {1} = #2?", []),
        (r"Is \(A^{T} \neq \frac{1}{2}\)? {=\(x = 1\) ~no}", r"Is $A^{T} \neq \frac{1}{2}$? - $x = 1$ - no", []),
        ("[markdown]Is **this** `a*b*c`? {F}", "Is this a*b*c? - True - False", []),
        ("[plain]What is <b>x</b>? {}", "What is <b>x</b>?", []),
        ("Which?\n\n{\n=one\n\n~two\n\n}", "Which? - one - two", []),
    ],
)
def test_each_type_gives_what_a_learner_sees(tmp_path, source, text, hints):
    read = Read(tmp_path, {"bank.gift": source})
    assert (read.texts, read.hints, read.reasons) == ([text], [hints], [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("name", ["bank.gift", "questions-export.txt"])
def test_a_bank_reads_the_same_however_it_is_saved(tmp_path, name, encoding):
    read = Read(tmp_path, {name: BANK.replace("\n", "\r\n").encode(encoding)})
    assert list(read.exercises) == ["Géométrie/Aires/A7"]
    assert read.texts == ["Quelle est l’aire, à 5 € le m² ? - 4 - 8"]
    assert read.topics == {"Géométrie": "Géométrie", "Géométrie/Aires": "Aires"}
    assert "texts without a question (1)" in read.notices
    assert ("not UTF-8" in read.notices) == (encoding in ("utf-16", "windows-1252"))


def test_the_courses_language_gives_the_code_page(tmp_path):
    assert Read(tmp_path, {"a.gift": "Şimdi? {}".encode("windows-1254")}, language="tr").texts == ["Şimdi?"]


def test_a_broken_question_is_a_failure_and_the_others_are_read(tmp_path):
    read = Read(tmp_path, {"a.gift": "One? {T}\n\nTwo? {=a ~b\n\nThree? {}"})
    assert len(read.texts) == 2
    assert read.reasons[0].startswith("a.gift line 3: its braces do not pair up")


def test_ids_outlast_a_new_order_a_new_file_name_and_an_edit_of_a_named_question(tmp_path):
    first = Read(tmp_path / "1", {"a.gift": "One? {T}\n\n::Prime numbers::Is 7 prime? {T}\n\nOne? {T}"})
    later = Read(tmp_path / "2", {"b.gift": "New? {F}\n\n::Prime numbers::Is 9 prime? {F}\n\nOne? {T}\n\nOne? {T}"})
    assert len(first.exercises) == 3 and set(first.exercises) < set(later.exercises)


def test_two_banks_that_each_have_a_q1_lose_nothing(tmp_path):
    banks = {f"{word}.gift": f"$CATEGORY: Week 1\n\n::Q1::{word}? {{T}}" for word in ("Cats", "Dogs")}
    assert len(Read(tmp_path, banks).exercises) == 2


@pytest.mark.slow
@seed(17)
@given(
    st.lists(st.sampled_from([*"{}=~#:\\%T \n$", "->", "::", "[html]", "[markdown]", r"\("]), max_size=20).map("".join)
)
def test_any_text_is_a_question_or_none_or_a_clear_error(source):
    try:
        question = gift_question(source, "")
    except InputError as error:
        assert "braces" in str(error) or "several" in str(error)
    else:
        assert question is None or readable_text(question.html).isascii()
