import re
from pathlib import Path

import pytest

from flows.settings import Settings
from scripts.make_reference import pages

ROOT = Path(__file__).parents[1]


def test_the_generated_pages_are_up_to_date():
    assert all(field.description for field in Settings.model_fields.values())
    assert [path.name for path, text in pages().items() if path.read_text("utf-8") != text] == [], "run: make docs"


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], file
