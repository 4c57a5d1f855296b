"""The benchmarks and scripts are seldom run, so a change of the source can break one unnoticed."""

from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = [f"{folder}.{file.stem}" for folder in ("benchmarks", "scripts") for file in (ROOT / folder).glob("*.py")]
INSTALLED_BY_HAND = ("kolibri", "piper")


@pytest.mark.slow
@pytest.mark.parametrize("module", sorted(MODULES))
def test_it_can_be_imported(module):
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        if error.name not in INSTALLED_BY_HAND:
            raise
        pytest.skip(f"{error.name} is not installed")
