"""Times as caption files and transcripts write them."""

import re
from collections.abc import Sequence
from itertools import pairwise

CLOCK = r"\d{1,9}(?::\d{1,2}){1,2}(?:[.,:;]\d{1,9})?"
ARROW = r"(?:[-–—] ?){1,3}(?:>|&gt;)|→"
_PARTS = re.compile(r"(?P<sign>-?)(?P<fields>\d+(?::\d+){0,2})(?:(?P<mark>[.,:;])(?P<fraction>\d+))?s?")
_FRAMES_PER_SECOND = 30
"""A timecode does not state its rate. At any usual one, this is off by 0.2 seconds at most."""


def seconds_of(clock: str, counts_milliseconds: bool = False) -> float:
    """From `1:02.5`, `00:01:02,500`, `62.5s` or the timecode `00:01:02:15`. Raises ValueError."""
    parts = _PARTS.fullmatch(clock)
    if not parts:
        raise ValueError(f"{clock!r} is not a time")
    seconds, *smaller_units = map(int, parts["fields"].split(":"))
    for count in smaller_units:
        if count > 60:  # 60 itself comes from rounding
            raise ValueError(f"{clock!r} is not a time")
        seconds = seconds * 60 + count
    digits = parts["fraction"] or "0"
    if counts_milliseconds or (parts["mark"], digits) == (",", "1000"):
        fraction = int(digits) / 1000
    elif parts["mark"] in (":", ";") and len(digits) == 2:
        fraction = int(digits) % _FRAMES_PER_SECOND / _FRAMES_PER_SECOND
    else:
        fraction = float(f"0.{digits}")
    return -(seconds + fraction) if parts["sign"] else seconds + fraction


def counts_milliseconds(clocks: Sequence[str]) -> bool:
    """Whether `3.90` is 3 seconds and 90 milliseconds in this file, as in the older transcripts of Teams.

    `clocks` are each cue's start and end. Such a file pads no field with zeros.
    """
    fractions = {match[1] for clock in clocks if (match := re.search(r"[.,](\d+)$", clock))}
    lengths = set(map(len, fractions))
    is_padded = any(len(digits) > 1 and digits.startswith("0") for digits in fractions)
    if is_padded or len(lengths) < 2 or max(lengths) != 3:
        return False
    as_milliseconds, as_decimals = _steps_back(clocks, True), _steps_back(clocks, False)
    if as_milliseconds != as_decimals:
        return as_milliseconds < as_decimals
    return any(re.search(r":\d[:.,]", clock) for clock in clocks)


def _steps_back(clocks: Sequence[str], counts_milliseconds: bool) -> int:
    times = [seconds_of(clock, counts_milliseconds) for clock in clocks]
    return sum(later < earlier for earlier, later in pairwise(times))
