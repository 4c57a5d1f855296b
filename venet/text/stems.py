"""A text as the stems of its words."""

import re

from venet.text.analyser import analyser_for
from venet.text.languages import ENGLISH


def stems_of(text: str, language: str = ENGLISH) -> list[str]:
    """The stems, with only the shape of each number: that 47 has two digits tells the lesson, not its value."""
    return [re.sub(r"\d", "0", stem) if stem[0].isdigit() else stem for stem in analyser_for(language).stems(text)]
