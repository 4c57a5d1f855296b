"""The server's addresses: the report's pages, the lake's media, and what the pages' scripts call."""

from pathlib import Path
from typing import Annotated, NoReturn
from urllib.parse import quote

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles

from storage.errors import LakeError
from storage.lake import Lake
from storage.marks import Mark
from tasks.report.items import Row
from tasks.report.pages import media_file, player_sources
from tasks.report.questions import PICTURE_TYPES
from tasks.report.templates import HERE, moment_of
from tasks.review import queue as _queue
from tasks.review.desk import CurrentDesk, Desk
from tasks.review.guard import Guard
from venet.errors import CallError, VenetError

_VERDICT_FIELDS = ("video_id", "exercise_id", "verdict", "reviewer", "scope", "start_seconds", "end_seconds")
_NO_SCRIPTS = {"Content-Security-Policy": "sandbox; default-src 'none'; media-src 'self'; style-src 'unsafe-inline'"}
"""For a course's own files. A picture in SVG can hold a script."""

routes = APIRouter()


def build_app(lake: Lake, device: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.lake, app.state.desk, app.state.queue = lake, CurrentDesk(lake, device), _queue.Queue()
    app.include_router(routes)
    app.mount("/assets", StaticFiles(directory=HERE / "assets"))
    app.add_middleware(Guard)
    for kind in (VenetError, LakeError, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return JSONResponse({"detail": "; ".join(faults)}, 422)
    return JSONResponse({"detail": str(error)}, 422 if isinstance(error, CallError) else 503)


def _desk(request: Request) -> Desk:
    return request.app.state.desk()


AtDesk = Annotated[Desk, Depends(_desk)]


@routes.get("/")
@routes.get("/index.html")
def overview(desk: AtDesk) -> HTMLResponse:
    return HTMLResponse(desk.pages.overview())


@routes.get("/gaps.html")
def gaps(desk: AtDesk) -> HTMLResponse:
    return HTMLResponse(desk.pages.gaps())


@routes.get("/gaps.csv")
def gaps_csv(desk: AtDesk) -> Response:
    return Response(desk.pages.gaps_csv(), media_type="text/csv")


@routes.get("/assets/index.js")
def word_index(desk: AtDesk) -> Response:
    return Response(desk.pages.index_script, media_type="text/javascript")


@routes.get("/videos/{name}")
def video_page(name: str, desk: AtDesk) -> HTMLResponse:
    video = desk.items_by_page.get(f"videos/{name}") or _missing("video")
    return HTMLResponse(desk.pages.video(video, _media_address(video)))


@routes.get("/exercises/{name}")
def exercise_page(name: str, desk: AtDesk) -> HTMLResponse:
    return HTMLResponse(desk.pages.exercise(desk.items_by_page.get(f"exercises/{name}") or _missing("exercise")))


@routes.get("/queue/")
def queue_page(desk: AtDesk) -> HTMLResponse:
    return HTMLResponse(desk.pages.render("queue.html", "../", **_queue.queue_choices(desk.pages)))


@routes.api_route("/media/{video_id:path}", methods=["GET", "HEAD"])
def media(video_id: str, desk: AtDesk) -> FileResponse:
    video = desk.pages.items.videos.get(video_id) or _missing("video")
    return FileResponse(media_file(video) or _missing("file for that video"), headers=_NO_SCRIPTS)


@routes.get("/keyframes/{name}")
def keyframe(name: str, desk: AtDesk, request: Request) -> FileResponse:
    path = f"keyframes/{name}"
    file = request.app.state.lake.root / path
    return FileResponse(file if path in desk.keyframes and file.is_file() else _missing("keyframe"))


@routes.get("/pictures/{name}")
def picture(name: str, desk: AtDesk) -> Response:
    content = desk.pages.questions.pictures.get(f"pictures/{name}") or _missing("picture")
    return Response(content, media_type=PICTURE_TYPES[Path(name).suffix], headers=_NO_SCRIPTS)


@routes.get("/api/search")
def search(q: str, desk: AtDesk) -> Row:
    return desk.search(q)


@routes.get("/api/verdicts")
def verdicts(desk: AtDesk, video_id: str | None = None, exercise_id: str | None = None) -> list[Row]:
    return [
        {name: mark[name] for name in _VERDICT_FIELDS}
        for mark in desk.verdicts().values()
        if video_id in (None, mark["video_id"]) and exercise_id in (None, mark["exercise_id"])
    ]


@routes.post("/api/marks")
def save_mark(mark: Mark, desk: AtDesk) -> Row:
    desk.save(mark)
    return {"is_saved": True}


@routes.post("/api/queue")
def next_turn(asked: _queue.Request, desk: AtDesk, request: Request) -> Row:
    turn = request.app.state.queue.next_turn(desk.pages, desk.verdicts(), asked)
    if not (match := turn.match):
        return turn._asdict()
    video = match["video"]
    shown = {
        **desk.pages.match_data(match),
        "said": match["text"],
        "video_name": video["name"],
        "moment": moment_of(video["video_id"], match["exercise_id"], match["start_seconds"]),
        "player": player_sources(video, _media_address(video)),
    }
    return {**turn._asdict(), "match": shown}


def _media_address(video: Row) -> str | None:
    return f"media/{quote(video['video_id'], safe='')}" if media_file(video) else None


def _missing(what: str) -> NoReturn:
    raise HTTPException(404, f"The lake has no such {what}. It may have left with the last refresh.")
