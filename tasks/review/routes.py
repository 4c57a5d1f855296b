"""The server's addresses: the report's pages, the lake's media, and what the pages' scripts call."""

from pathlib import Path
from typing import Annotated, NoReturn
from urllib.parse import quote

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse, Response

from storage.marks import Mark
from tasks.report.items import Row, video_page_at
from tasks.report.pages import media_file, player_sources
from tasks.report.questions import PICTURE_TYPES
from tasks.review.queue import TurnRequest, queue_choices
from tasks.review.snapshot import ServedSnapshot

_REVIEW_FIELDS = ("video_id", "exercise_id", "verdict", "reviewer", "scope", "start_seconds", "end_seconds")
_NO_SCRIPTS = {"Content-Security-Policy": "sandbox; default-src 'none'; media-src 'self'; style-src 'unsafe-inline'"}
"""For a course's own files. A picture in SVG can hold a script."""

routes = APIRouter()


def _current_snapshot(request: Request) -> ServedSnapshot:
    return request.app.state.follower.current()


CurrentSnapshot = Annotated[ServedSnapshot, Depends(_current_snapshot)]


@routes.get("/")
@routes.get("/index.html")
def overview(snapshot: CurrentSnapshot) -> HTMLResponse:
    return HTMLResponse(snapshot.pages.overview())


@routes.get("/gaps.html")
def gaps(snapshot: CurrentSnapshot) -> HTMLResponse:
    return HTMLResponse(snapshot.pages.gaps())


@routes.get("/gaps.csv")
def gaps_csv(snapshot: CurrentSnapshot) -> Response:
    return Response(snapshot.pages.gaps_csv(), media_type="text/csv")


@routes.get("/assets/index.js")
def word_index(snapshot: CurrentSnapshot) -> Response:
    return Response(snapshot.pages.index_script, media_type="text/javascript")


@routes.get("/videos/{name}")
def video_page(name: str, snapshot: CurrentSnapshot) -> HTMLResponse:
    video = snapshot.items_by_page.get(f"videos/{name}") or _missing("video")
    return HTMLResponse(snapshot.pages.video(video, _media_address(video)))


@routes.get("/exercises/{name}")
def exercise_page(name: str, snapshot: CurrentSnapshot) -> HTMLResponse:
    exercise = snapshot.items_by_page.get(f"exercises/{name}") or _missing("exercise")
    return HTMLResponse(snapshot.pages.exercise(exercise))


@routes.get("/queue/")
def queue_page(snapshot: CurrentSnapshot) -> HTMLResponse:
    return HTMLResponse(snapshot.pages.render("queue.html", "../", **queue_choices(snapshot.pages)))


@routes.api_route("/media/{video_id:path}", methods=["GET", "HEAD"])
def media(video_id: str, snapshot: CurrentSnapshot) -> FileResponse:
    video = snapshot.pages.items.videos.get(video_id) or _missing("video")
    return FileResponse(media_file(video) or _missing("file for that video"), headers=_NO_SCRIPTS)


@routes.get("/keyframes/{name}")
def keyframe(name: str, snapshot: CurrentSnapshot, request: Request) -> FileResponse:
    path = f"keyframes/{name}"
    file = request.app.state.lake.root / path
    return FileResponse(file if path in snapshot.keyframes and file.is_file() else _missing("keyframe"))


@routes.get("/pictures/{name}")
def picture(name: str, snapshot: CurrentSnapshot) -> Response:
    content = snapshot.pages.questions.pictures.get(f"pictures/{name}") or _missing("picture")
    return Response(content, media_type=PICTURE_TYPES[Path(name).suffix], headers=_NO_SCRIPTS)


@routes.get("/api/search")
def search(q: str, snapshot: CurrentSnapshot) -> Row:
    return snapshot.search(q)


@routes.get("/api/verdicts")
def verdicts(snapshot: CurrentSnapshot, video_id: str | None = None, exercise_id: str | None = None) -> list[Row]:
    return [
        {name: mark[name] for name in _REVIEW_FIELDS}
        for mark in snapshot.reviews().values()
        if video_id in (None, mark["video_id"]) and exercise_id in (None, mark["exercise_id"])
    ]


@routes.post("/api/marks")
def save_mark(mark: Mark, snapshot: CurrentSnapshot) -> Row:
    snapshot.save(mark)
    return {"is_saved": True}


@routes.post("/api/queue")
def next_turn(asked: TurnRequest, snapshot: CurrentSnapshot, request: Request) -> Row:
    turn = request.app.state.queue.next_turn(snapshot.pages, snapshot.reviews(), asked)
    if not (match := turn.match):
        return turn._asdict()
    video = match["video"]
    shown = {
        **snapshot.pages.match_data(match),
        "said": match["text"],
        "video_name": video["name"],
        "video_page": video_page_at(video["video_id"], match["exercise_id"], match["start_seconds"]),
        "player": player_sources(video, _media_address(video)),
    }
    return {**turn._asdict(), "match": shown}


def _media_address(video: Row) -> str | None:
    return f"media/{quote(video['video_id'], safe='')}" if media_file(video) else None


def _missing(what: str) -> NoReturn:
    raise HTTPException(404, f"The lake has no such {what}. It may have left with the last refresh.")
