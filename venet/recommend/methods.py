"""The recommenders, by name."""

from venet.errors import CallError
from venet.recommend import METHODS
from venet.recommend.base import Recommender
from venet.recommend.baselines import Baseline, Weighted
from venet.recommend.best import Best
from venet.recommend.lectures import LectureLibrary


def check_method(name: str) -> str:
    if name not in METHODS:
        raise CallError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return name


def recommender(method: str, library: LectureLibrary) -> Recommender:
    """Raises MissingFieldsError when the library has nothing that the method ranks by."""
    if check_method(method) == "best":
        return Best(library)
    return Weighted(library) if method == "weighted" else Baseline(method, library)
