import pytest

from venet.errors import InputError
from venet.text.decoding import code_page, decode, decode_text


@pytest.mark.parametrize("text", ["What is ½ of 8?", "¼ + ¾", "3 × 4 ÷ 2", "90°", "x² + y²", "£5", "¿Cuánto más?"])
def test_a_short_western_file_needs_no_hint(text):
    assert decode(text.encode("cp1252"), code_page(None)) == (text, "windows-1252")
    assert decode_text(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    ("language", "saved_as", "text"),
    [
        ("tr", "cp1254", "Şimdi"),
        ("lit", "cp1257", "Šiandien ė"),
        ("Polish", "cp1250", "trójkąt"),
        ("ru-RU", "cp1251", "Дроби"),
        ("sr", "cp1251", "разломак"),
        ("sr-Latn", "cp1250", "četiri"),
        ("gre", "cp1253", "κλάσμα"),
        ("iw", "cp1255", "שבר"),
        ("fa", "cp1256", "کسر"),
        ("th", "cp874", "เศษส่วน"),
        ("ja", "cp932", "分数①"),
        ("zh", "gbk", "分数"),
        ("zh_TW", "cp950", "分數"),
        ("ko", "cp949", "분수"),
    ],
)
def test_a_language_tells_the_code_page_but_never_overrules_unicode(language, saved_as, text):
    for encoding in (saved_as, "utf-8", "utf-8-sig", "utf-16"):
        assert decode_text(text.encode(encoding), code_page("notes", language, "en")) == text


def test_xml_is_read_as_it_declares():
    text = '<?xml version="1.0" encoding="koi8-r"?><p>Дроби</p>'
    assert decode_text(text.encode("koi8-r")) == text


def test_utf16_without_its_mark_is_refused():
    with pytest.raises(InputError, match="UTF-16"):
        decode_text("video_id\ncafé".encode("utf-16-le"))
