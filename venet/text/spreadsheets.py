"""Writing a user's text so that a spreadsheet shows it, and does not run it."""

import re

# Where a semicolon or a tab parts the cells, a formula can also start after one.
FORMULA_START = re.compile(r"(^|(?<=[;\t\r\n]))(?=[ \"]*[-=+@＝＋－＠])")


def as_plain_cell(text: str) -> str:
    return FORMULA_START.sub("'", text)
