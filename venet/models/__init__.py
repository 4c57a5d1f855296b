"""The similarity models by name, and what a user's own model is built from. Importing this does not import torch."""

from pkgutil import resolve_name

from venet.errors import CallError
from venet.models.base import Model, ModelSettings
from venet.models.content import ExerciseContent, SegmentContent, TrainingCorpus, VideoContent
from venet.models.own import own_model_class

__all__ = ["ExerciseContent", "Model", "ModelSettings", "SegmentContent", "TrainingCorpus", "VideoContent"]

DEFAULT_MODEL = "venet-plus"
_CLASSES = {
    "venet-plus": "venet.models.plus.model:PlusModel",
    "embedding": "venet.models.embedding:EmbeddingModel",
    "tfidf": "venet.models.tfidf:TfidfModel",
}
PAPER_MODELS = (
    *("malstm", "deeplstm", "abcnn", "textcnn", "deeplstm-seg", "textcnn-seg", "textual-venet"),
    *("3dcnn", "jsfusion", "earlyfusion", "venet"),
    *("visual-venet", "venet-no-f2c", "venet-no-s2e", "venet-no-hvlstm", "venet-no-mpf"),
)
MODEL_NAMES = (*_CLASSES, *PAPER_MODELS)


def check_model_name(name: str) -> str:
    if ":" in name:
        own_model_class(name)
    elif name not in MODEL_NAMES:
        raise CallError(
            f"There is no model {name!r}. Choose one of: {', '.join(MODEL_NAMES)}. "
            "Name one of your own as package.module:Class."
        )
    return name


def model_class(name: str) -> type[Model]:
    if name in PAPER_MODELS:
        return resolve_name("venet.models.paper.model:VenetModel").named(name)
    return resolve_name(_CLASSES[name]) if name in _CLASSES else own_model_class(check_model_name(name))
