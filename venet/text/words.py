"""What counts as a word and as the end of a sentence."""

import re
from functools import lru_cache

# Chinese and Japanese have no spaces. Two characters are about a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"(?:[{_UNSPACED}]{{1,2}}[、。，！？]*|[^\s{_UNSPACED}]+)\s*")
_SENTENCE_END = re.compile(r"""[.?!。！？؟।]["'”’)\]]*\s*$""")


def split_words(text: str) -> list[str]:
    """Each word keeps the space after it, so joining the words gives the text back."""
    return _WORD.findall(text)


@lru_cache(maxsize=50_000)  # it is asked of every word of a transcript
def ends_sentence(word: str) -> bool:
    return bool(_SENTENCE_END.search(word[-8:]))
