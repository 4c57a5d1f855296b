"""What is kept of one question from night to night, so that nothing is reranked or cut twice."""

import hashlib
import json
from typing import Any


class Memory:
    """The costly results for one question. What tonight did not need is not kept."""

    def __init__(self, earlier: dict[str, Any] | None = None) -> None:
        self.earlier = earlier or {}
        self.used: dict[str, Any] = {}

    def recall(self, *inputs: Any) -> tuple[str, Any]:
        """The key of these inputs in `used`, and their earlier result or None."""
        key = hashlib.blake2b(json.dumps(inputs).encode(), digest_size=10).hexdigest()
        if key in self.earlier:
            self.used[key] = self.earlier[key]
        return key, self.used.get(key)

    def keep_all(self) -> None:
        """For a night that needs no step again. A later one may."""
        self.used = dict(self.earlier)
