import pytest
from playwright.sync_api import expect

from tests.support.browser import editors_course, launched
from tests.support.courses import run_directly

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """A refresh writes it, into the course's own folder. The lake lies beside the course."""
    course = editors_course(tmp_path_factory.mktemp("report") / "course")
    run_directly(course.parent / "lake", course, read_board=False, reranker="none", report_dir=str(course / "report"))
    return course / "report"


@pytest.fixture(scope="module")
def browser():
    with launched() as running:
        yield running
