"""What the linters cannot see of the source's layout."""

from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_only_the_deployed_entrypoint_has_an_underscore_name():
    """Users' Prefect servers have stored that name."""
    files = [file for package in ("flows", "tasks", "venet", "storage") for file in (ROOT / package).rglob("*.py")]
    modules = {file.relative_to(ROOT).as_posix().removesuffix("/__init__.py") for file in files}
    assert {module for module in modules if "/_" in module} == {"venet/_deployed.py"}
