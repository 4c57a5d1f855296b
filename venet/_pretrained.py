"""The pretrained text models. Importing this loads nothing."""

from typing import NamedTuple

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"


class Pretrained(NamedTuple):
    """The models that a course's languages choose from. Each is a name on Hugging Face, or a folder."""

    encoder: str | None = None
    """If given, it serves whatever the languages are."""
    multilingual_encoder: str = MULTILINGUAL_ENCODER
    reranker: str = RERANKER
    multilingual_reranker: str = MULTILINGUAL_RERANKER
