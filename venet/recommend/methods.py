"""The recommenders, by name."""

from venet.recommend import check_method
from venet.recommend.base import LectureLibrary, Recommender
from venet.recommend.baselines import Baseline, Weighted
from venet.recommend.best import Best


def recommender(method: str, library: LectureLibrary) -> Recommender:
    """The method, fitted to the library. Raises MissingFieldsError when that has nothing that the method ranks by."""
    if check_method(method) == "best":
        return Best(library)
    return Weighted(library) if method == "weighted" else Baseline(method, library)
