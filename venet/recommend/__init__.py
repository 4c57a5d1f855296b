"""Related lectures: the VideoLectures.Net baselines, and `best`. docs/recommenders.md explains them."""

from typing import Literal, get_args

Method = Literal["best", "content", "lsi", "graph", "author", "hybrid", "temporal", "weighted"]
METHODS: tuple[str, ...] = get_args(Method)
DEFAULT_METHOD: Method = "best"
