"""The report, opened from disk in a real Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from storage.lake import Lake
from tasks.report.site import page_of, write_report
from tests.support.courses import query, run, small_course, write_files
from tests.support.media import board, held, write_media
from tests.support.server import Reply, Server
from venet.errors import CallError
from venet.progress import ignore_progress

HOSTILE = """</script></title>"><img src=x onerror="window.isHit=1">{{ 7 * 7 }}"""
ODD_ID = '../a b"<?#'
CAPTIONS = (
    "WEBVTT\n\n00:00.000 --> 00:03.500\nAdd fractions with a common denominator.\n\n"
    "00:04.500 --> 00:08.000\nThe area of a circle needs its radius.\n"
)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A refresh writes it, into the course's own folder."""
    course = small_course(tmp_path_factory.mktemp("report") / "course")
    write_media(course / "lesson.mp4", held((board(1), 4), (board(2), 4)))
    with Server() as server:
        server.files["/watch"] = Reply(200, b"a player", (("Content-Type", "text/html"),))
        videos = [
            {"video_id": ODD_ID, "title": HOSTILE, "url": "javascript:window.isHit=1", "captions": "hostile.txt"},
            {"video_id": "remote", "title": "Écoutez", "url": f"{server.url}/watch", "captions": "chance.txt"},
            {"video_id": HOSTILE, "views": HOSTILE},
        ]
        exercises = [
            {"exercise_id": ODD_ID, "title": HOSTILE, "text": rf"$\text{{{HOSTILE}}}\href{{javascript:1}}{{x}}$"}
        ]
        files = {"lesson.vtt": CAPTIONS, "hostile.txt": HOSTILE, "videos.ndjson": videos, "exercises.ndjson": exercises}
        run(course.parent / "lake", write_files(course, files), read_board=False, report_dir=str(course / "report"))
        yield course / "report"


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser, site):
    """Fails the test if a page has an error, runs a user's text, or asks the network for anything."""
    context, troubles = browser.new_context(), []
    page = context.new_page()
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("request", lambda request: request.url.startswith("http") and troubles.append(request.url))

    def visit(*item):
        page.goto((site / (page_of(*item) if item else "index.html")).as_uri())
        assert page.evaluate("window.isHit") is None
        return page

    yield visit
    context.close()
    assert troubles == []


def test_the_overview_counts_lists_failures_and_finds_a_title(open_page):
    page = open_page()
    assert page.locator(".counts dd").all_inner_texts()[::2] == ["7", "4", "3"]
    expect(page.get_by_text("The value was left out")).to_be_visible()
    expect(page.get_by_role("img", name="Videos in each tenth")).to_be_visible()
    page.get_by_role("searchbox").fill("ECOUT")
    assert page.locator(".found a").all_inner_texts() == ["Écoutez"]
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Écoutez")


def test_a_cell_shows_both_sides_and_plays_that_moment(open_page):
    page = open_page("videos", "lesson")
    assert page.locator(".heatmap img").evaluate_all("all => Promise.all(all.map(each => each.decode()))") == [None] * 2
    page.locator('tr[data-exercise="circles-1"] button').nth(1).click()
    expect(page.locator("#said")).to_have_text("The area of a circle needs its radius.")
    expect(page.locator(".side:visible")).to_contain_text("What is the area of a circle")
    assert page.locator("video").evaluate("video => !video.paused && video.currentTime >= 3.9")


def test_without_a_file_a_cell_opens_the_address_unless_that_is_turned_off(open_page):
    page = open_page("videos", "remote")
    with page.expect_popup() as opened:
        page.locator("tbody button").first.click()
    opened.value.wait_for_url("**/watch#t=0")
    page.get_by_role("checkbox").uncheck()
    page.locator("tbody button").last.click()
    assert len(page.context.pages) == 2


def test_an_exercise_is_typeset_and_leads_to_its_cell(open_page):
    page = open_page("exercises", "fractions-1")
    top, bottom = (each.bounding_box() for each in page.locator("mfrac").first.locator("mn").all())
    assert bottom["y"] > top["y"] + top["height"] and "\\frac" not in page.inner_text("main")
    open_page("exercises", "circles-1").get_by_role("link", name="lesson").click()
    expect(page.locator('tr[data-exercise="circles-1"] button[tabindex="0"]')).to_have_attribute("data-segment", "1")


def test_marks_made_by_keyboard_on_two_pages_reach_the_lake(open_page, site, tmp_path):
    page = open_page("videos", "lesson")
    second = page.locator("tbody tr").nth(1).get_attribute("data-exercise")
    while not page.evaluate("document.activeElement.matches('.heatmap button')"):
        page.keyboard.press("Tab")
    for key in ("ArrowDown", "Home"):
        page.keyboard.press(key)
    expect(page.locator("#said")).to_contain_text("Add fractions")
    while page.evaluate("document.activeElement.value") != "wrong":
        page.keyboard.press("Tab")
    page.keyboard.press("Space")
    marks = open_page("exercises", ODD_ID).locator(".marks").first
    marks.get_by_role("button", name="Right").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save 2 marks").click()
    download.value.save_as(tmp_path / "marks" / download.value.suggested_filename)

    lake = shutil.copytree(site.parents[1] / "lake", tmp_path / "lake")
    assert run(lake, site.parent, tmp_path / "marks", read_board=False).changes["videos"].added == 0
    expected = {("lesson", second, "wrong"), (marks.get_attribute("data-video"), ODD_ID, "right")}
    assert set(query(lake, "SELECT video_id, exercise_id, verdict FROM reviews")) == expected


@pytest.mark.parametrize("item", [(), ("videos", ODD_ID), ("videos", "lesson"), ("exercises", ODD_ID)])
def test_text_stays_text_and_fits_a_phone(open_page, item):
    page = open_page(*item)
    page.set_viewport_size({"width": 360, "height": 700})
    assert HOSTILE in page.inner_text("main") and page.locator("[href^=javascript], [onerror]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_report_replaces_only_its_own_files(lake, course):
    run(lake, course)
    with pytest.raises(CallError, match="other files"):
        write_report(Lake(lake), course, ignore_progress)
    write_report(Lake(lake), Path("site"), ignore_progress)
    write_files(Path("site"), {"notes.txt": "mine"})
    run(lake, forget=[course], report_dir="site")
    assert not [*Path("site/videos").iterdir()] and Path("site/notes.txt").exists() and Path("site/index.html").exists()
