"""The similarity models, by name. Importing this does not import torch."""

from importlib import import_module

from venet.errors import CallError
from venet.models.base import Model

DEFAULT_MODEL = "venet-plus"
_CLASSES = {
    "venet-plus": "venet.models.plus.model.PlusModel",
    "embedding": "venet.models.embedding.EmbeddingModel",
    "tfidf": "venet.models.tfidf.TfidfModel",
}
PAPER_MODELS = (
    *("malstm", "deeplstm", "abcnn", "textcnn", "deeplstm-seg", "textcnn-seg", "textual-venet"),
    *("3dcnn", "jsfusion", "earlyfusion", "venet"),
    *("visual-venet", "venet-no-f2c", "venet-no-s2e", "venet-no-hvlstm", "venet-no-mpf"),
)
MODEL_NAMES = (*_CLASSES, *PAPER_MODELS)


def check_model_name(name: str) -> str:
    if name not in MODEL_NAMES:
        raise CallError(f"There is no model {name!r}. Choose one of: {', '.join(MODEL_NAMES)}.")
    return name


def model_class(name: str) -> type[Model]:
    if name in PAPER_MODELS:
        return import_module("venet.models.paper.model").VenetModel.named(name)
    module, _, class_name = _CLASSES[check_model_name(name)].rpartition(".")
    return getattr(import_module(module), class_name)
