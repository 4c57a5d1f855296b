"""Related lectures: the VideoLectures.Net baselines, and `best`. docs/how-it-works/related-videos.md explains them.

Importing this does not import scikit-learn.
"""

from typing import Literal, get_args

from venet.errors import CallError

Method = Literal["best", "content", "lsi", "graph", "author", "hybrid", "temporal", "weighted"]
METHODS: tuple[str, ...] = get_args(Method)
DEFAULT_METHOD: Method = "best"


def check_method(name: str) -> str:
    if name not in METHODS:
        raise CallError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return name
