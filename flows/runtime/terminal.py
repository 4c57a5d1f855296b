"""Messages on standard error."""

import re
import sys
from collections.abc import Sequence

CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
PROBLEMS_SHOWN = 20


def say(message: str) -> None:
    print(without_control_codes(message), file=sys.stderr)


def without_control_codes(text: str) -> str:
    """The text made safe to print, so that a title cannot drive the terminal."""
    return CONTROL_CODES.sub("\ufffd", text)


def listing(heading: str, problems: Sequence[str]) -> str:
    more = [f"And {len(problems) - PROBLEMS_SHOWN:,} more."] if len(problems) > PROBLEMS_SHOWN else []
    return "\n".join([heading, *problems[:PROBLEMS_SHOWN], *more])
