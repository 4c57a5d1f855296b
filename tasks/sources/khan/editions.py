"""Khan Academy's translations. Its site and its Kolibri channels give some of them different codes."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit

from venet.text.languages import language_tag, primary_language

TRANSLATED_HOST = re.compile(r"(?!www\.|en\.)([a-z]{2,3}(?:-[a-z]{2,4})?)\.khanacademy\.org")


class Edition(NamedTuple):
    """One translation, by its two codes."""

    site: str
    """In the export's name, and for GraphQL."""
    channel: str
    """In the channel's id, and on its files."""


# As the channels' importer, learningequality/sushi-chef-khan-academy, has them in constants.py.
_WITH_TWO_CODES = (
    Edition("pt", "pt-BR"),
    Edition("pt-pt", "pt-PT"),
    Edition("zh-hans", "zh-CN"),
    Edition("fv", "fuv"),
    Edition("zu", "zul"),
)
_BY_TAG = {
    **{code.lower(): edition for edition in _WITH_TWO_CODES for code in edition},
    "zh": Edition("zh-hans", "zh-CN"),
    "no": Edition("nb", "nb"),
}


def edition_for(language: str | None) -> Edition:
    """The edition in a language. A region without one of its own, as in `es-MX`, gets that of its language."""
    tag = (language_tag(language) or "").lower()
    primary = primary_language(language) or "en"
    return _BY_TAG.get(tag) or _BY_TAG.get(primary) or Edition(primary, primary)


def language_of_site(source: str) -> str | None:
    """The language of a translated site, such as es.khanacademy.org. None for any other source."""
    if source.startswith("https://") and (host := TRANSLATED_HOST.fullmatch(urlsplit(source).netloc)):
        return edition_for(host[1]).channel
    return None
