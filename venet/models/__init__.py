"""The similarity models, by name. Importing this does not import torch."""

from importlib import import_module

from venet.errors import CallError
from venet.models.base import Model

DEFAULT_MODEL = "embedding"
_CLASSES = {
    "embedding": "venet.models.embedding.EmbeddingModel",
    "tfidf": "venet.models.tfidf.TfidfModel",
    "venet": "venet.models.paper.model.VenetModel",
}


def check_model_name(name: str) -> str:
    if name not in _CLASSES:
        raise CallError(f"There is no model {name!r}. Choose one of: {', '.join(_CLASSES)}.")
    return name


def model_class(name: str) -> type[Model]:
    module, _, class_name = _CLASSES[check_model_name(name)].rpartition(".")
    return getattr(import_module(module), class_name)
