"""The manual against the product. CONTRIBUTING.md says how each kind of code block is treated."""

import doctest
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import duckdb
import pytest
from typer.main import get_command

from flows.cli.app import build_app
from flows.settings import Settings
from scripts.make_reference import pages
from tests.support.courses import command, write_files

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
ALL_PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", ROOT / "benchmarks" / "README.md"]

FENCED = re.compile(r'^```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?\n(?P<text>.*?)^```$', re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
LAKE = "demo-lake"


class Block(NamedTuple):
    language: str
    file: str
    text: str

    @property
    def is_run(self):
        return self.language in ("sh", "console", "sql", "python") and not self.file and not self.is_exempt

    @property
    def is_exempt(self):
        return self.language == "sh" and self.text.startswith("# Needs ")


def blocks_of(page):
    return [Block(*found) for found in FENCED.findall(page.read_text("utf-8"))]


def prose_of(page):
    return FENCED.sub("", page.read_text("utf-8"))


def links_of(page):
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in LINK.findall(prose_of(page))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def name_of(page):
    return str(page.relative_to(ROOT))


def test_the_generated_pages_are_up_to_date():
    assert all(field.description for field in Settings.model_fields.values())
    assert [path.name for path, text in pages().items() if path.read_text("utf-8") != text] == [], "run: make docs"


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), target


def test_the_readme_leads_to_every_page():
    readme, *others = ALL_PAGES
    assert set(others) <= {target for target, _ in links_of(readme)}


@pytest.mark.parametrize("page", MANUAL, ids=name_of)
def test_no_block_is_passed_over(page):
    assert "```" not in prose_of(page)
    for block in blocks_of(page):
        assert block.is_run or block.is_exempt or block.file or block.language in ("text", "toml", "yaml")


@pytest.fixture(scope="module")
def flags_by_command():
    application = get_command(build_app())
    return {
        name: {flag for parameter in each.params for flag in (*parameter.opts, *parameter.secondary_opts)}
        for name, each in {"": application, **application.commands}.items()
    }


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_the_commands_and_flags_that_are_shown_exist(page, flags_by_command):
    """This covers the blocks that are not run, and the commands within sentences."""
    lines = [line for block in blocks_of(page) if block.language == "sh" for line in block.text.splitlines()]
    lines += re.findall(r"`([^`]+)`", prose_of(page))
    for _, *words in (shlex.split(line, comments=True) for line in lines if line.startswith("venet ")):
        name = "" if words[0].startswith("-") else words[0]
        assert {word for word in words if word.startswith("--")} <= {"--help", *flags_by_command[name]}, words


def test_the_settings_that_are_shown_are_valid():
    for block in (block for page in MANUAL for block in blocks_of(page) if block.language == "toml"):
        shown = tomllib.loads(block.text)
        assert shown.keys() <= Settings.model_fields.keys()
        Settings(**shown)


def test_the_guide_shows_the_example_of_a_model():
    (shown,) = (block.text for block in blocks_of(ROOT / "docs" / "guides" / "own-model.md") if block.file)
    assert (ROOT / "examples" / "word_counts.py").read_text("utf-8").endswith(shown)


@pytest.fixture
def reader(demo, tmp_path, monkeypatch):
    from prefect.settings import PREFECT_API_URL, temporary_settings

    shutil.copytree(demo.lake, tmp_path / LAKE)
    monkeypatch.setenv("VENET_LAKE", LAKE)
    monkeypatch.setattr(sys, "path", [*sys.path])  # a user's own model adds the working folder
    with temporary_settings({PREFECT_API_URL: None}):
        yield Reader(demo, monkeypatch)


class Reader:
    """Someone who has run the demo, has no Prefect server, and types a page's examples."""

    def __init__(self, demo, monkeypatch):
        self.demo = demo
        self.monkeypatch = monkeypatch

    def follow(self, block):
        if block.file:
            write_files(Path.cwd(), {block.file: block.text})
        elif block.is_run:
            getattr(self, f"run_{block.language}")(block.text)

    def run_sh(self, text):
        for line in text.splitlines():
            self.output_of(line)

    def run_console(self, text):
        for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            printed = self.output_of(line)
            is_same = doctest.OutputChecker().check_output(stable(shown), stable(printed), doctest.ELLIPSIS)
            assert is_same, f"$ {line}\n{printed}"

    def run_sql(self, text):
        with duckdb.connect() if "ATTACH" in text else duckdb.connect(f"{LAKE}/catalog.duckdb", True) as database:
            database.execute(text).fetchall()

    def run_python(self, text):
        exec(text, {})

    def output_of(self, line):
        program, *arguments = shlex.split(line, comments=True)
        if program == "export":
            self.monkeypatch.setenv(*arguments[0].split("=", 1))
            return ""
        assert program == "venet", "only venet's commands are run, so start the block with: # Needs ..."
        result = self.demo.result if arguments == ["demo"] else command(*arguments)
        assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
        return result.stdout


def stable(output):
    """Without what depends on the processor: the digits of scores and times, and so the widths of columns."""
    without_decimals = re.sub(r"\d+\.\d+", "0.0", output)
    return " ".join(without_decimals.replace("─", "").split())


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in MANUAL if any(each.is_run for each in blocks_of(page))], ids=name_of)
def test_the_examples_work(page, reader):
    for block in blocks_of(page):
        reader.follow(block)
