"""The `venet` command. Each command imports what it needs, so `venet sql` never loads Prefect or torch."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from flows.local_prefect import configure_environment
from flows.output import Format, inert, print_rows, say
from flows.settings import Settings, load_settings
from storage.errors import LakeCallError, LakeError
from storage.lake import Lake
from venet.errors import CallError, VenetError

PROBLEMS_SHOWN = 20
SOURCE_HELP = "A folder, a file, a URL, khan:math/pre-algebra or kolibri:CHANNEL_ID."

app = typer.Typer(
    help="Which exercise goes with which video, and with which minute of it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

LakeOption = Annotated[Path | None, typer.Option(help="The lake's folder.", show_default="./lake", metavar="DIR")]
FormatOption = Annotated[Format, typer.Option("--format", help="How rows are written.")]
LanguageOption = Annotated[str | None, typer.Option(help="Of speech and captions, such as en.")]
QualityOption = Annotated[str | None, typer.Option(help="low, high, or none for text alone.", show_default="low")]
WorkersOption = Annotated[int | None, typer.Option(help="Videos processed at once.")]
RouteOption = Annotated[str | None, typer.Option(help="kolibri or graphql.", show_default="kolibri")]


@app.command()
def refresh(
    sources: Annotated[list[str] | None, typer.Argument(help=f"{SOURCE_HELP} None: all that the lake knows.")] = None,
    lake: LakeOption = None,
    model: Annotated[
        str | None, typer.Option(help="Such as venet-plus, embedding, tfidf or venet. The lake keeps it.")
    ] = None,
    transcribe: Annotated[bool | None, typer.Option(help="Run Whisper on videos without captions.")] = None,
    whisper_model: Annotated[str | None, typer.Option(help="A size or a folder.", show_default="base")] = None,
    whisper_engine: Annotated[str | None, typer.Option(help="auto, faster-whisper or openai-whisper.")] = None,
    read_board: Annotated[bool | None, typer.Option(help="Read the text on each keyframe.")] = None,
    language: LanguageOption = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu, cuda or cuda:N.")] = None,
    glove: Annotated[Path | None, typer.Option(help="GloVe vectors for the venet model.")] = None,
    workers: WorkersOption = None,
    limit: Annotated[int | None, typer.Option(help="Only the first N videos and N skills of each source.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show counts and bytes, and change no table.")] = False,
    keep_media: Annotated[bool | None, typer.Option(help="Keep downloaded files once they are processed.")] = None,
    video_quality: QualityOption = None,
    khan_route: RouteOption = None,
    downloads: Annotated[int | None, typer.Option(help="Files downloaded at once.", show_default="8")] = None,
    allow_loss: Annotated[bool | None, typer.Option("--allow-loss", help="Let a source lose over a fifth.")] = None,
    retry_failed: Annotated[bool | None, typer.Option("--retry-failed", help="Permanent failures too.")] = None,
    retrain: Annotated[bool | None, typer.Option("--retrain", help="Train although it is not due.")] = None,
    accept_worse: Annotated[bool | None, typer.Option("--accept-worse", help="Use a new model that lost.")] = None,
    dask_address: Annotated[str | None, typer.Option(help="A Dask scheduler, such as tcp://host:8786.")] = None,
) -> None:
    """Read courses, score every video against every exercise, and publish the tables."""
    speech = {"transcribe": transcribe, "whisper_model": whisper_model, "whisper_engine": whisper_engine}
    media = speech | {"language": language, "read_board": read_board}
    crawl = {"keep_media": keep_media, "video_quality": video_quality, "khan_route": khan_route, "downloads": downloads}
    requests = {
        "allow_loss": allow_loss,
        "retry_failed": retry_failed,
        "retrain": retrain,
        "accept_worse": accept_worse,
    }
    machines = {"device": device, "workers": workers, "dask_address": dask_address}
    settings = load_settings(media | crawl | requests | machines, lake=lake, model=model, glove=glove, limit=limit)
    if dry_run:
        from flows import trials

        for line in trials.dry_run(sources or [], settings):
            print(inert(line), flush=True)
    else:
        _run_refresh(settings, sources or [], [])


@app.command()
def check(
    source: Annotated[str, typer.Argument(help=SOURCE_HELP)],
    lake: LakeOption = None,
    language: LanguageOption = None,
    video_quality: QualityOption = None,
    khan_route: RouteOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Try each step of a source's route on one item, and say which one fails and why."""
    from flows import trials

    settings = load_settings(lake=lake, language=language, video_quality=video_quality, khan_route=khan_route)
    steps = trials.check(source, settings)
    print_rows(("step", "result", "detail"), steps, output_format)
    if failed := [step.step for step in steps if step.result == "failed"]:
        raise VenetError(f"{source} fails at: {', '.join(failed)}.")


@app.command()
def forget(source: Annotated[str, typer.Argument(help="As given to refresh.")], lake: LakeOption = None) -> None:
    """Drop a source's rows from the lake. Its own files are not touched."""
    _run_refresh(load_settings(lake=lake), [], [source])


@app.command()
def sql(
    query: Annotated[str, typer.Argument(help="One read-only statement, in DuckDB's SQL.")],
    lake: LakeOption = None,
    snapshot: Annotated[str | None, typer.Option(help="Read this kept snapshot.", metavar="ID")] = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Query the lake."""
    from storage.query import run_query

    with run_query(Lake(load_settings(lake=lake).lake), query, snapshot_id=snapshot) as (columns, rows):
        print_rows(columns, rows, output_format)


@app.command()
def match(
    pairs: Annotated[Path, typer.Option(help="A CSV or JSON Lines file of video_id and exercise_id.")],
    lake: LakeOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Score any video-exercise pairs, one row a segment."""
    from flows.progress import showing_progress
    from tasks.match import MATCH_COLUMNS, match_pairs

    settings = load_settings(lake=lake)
    with showing_progress() as progress:
        rows, problems = match_pairs(Lake(settings.lake), pairs, settings.device, progress)
    print_rows(MATCH_COLUMNS, rows, output_format)
    if problems:
        raise CallError("\n".join([f"{len(problems):,} pair(s) could not be scored.", *problems[:PROBLEMS_SHOWN]]))


@app.command()
def evaluate(
    lake: LakeOption = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Repeat it, or give all.", show_default="the lake's, embedding and tfidf")
    ] = None,
    links: Annotated[Path | None, typer.Option(help="Measure on these links, not on a quarter of the lake's.")] = None,
    segment_labels: Annotated[Path | None, typer.Option(help="Grades from 0 to 4 for parts of videos.")] = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Train models without some videos and skills, and measure them on those. The figures go to `metrics`."""
    from flows.evaluate import evaluate as run_evaluation

    run_evaluation(load_settings(lake=lake), model or [], links, segment_labels, output_format)


@app.command()
def segment(
    videos: Annotated[list[Path], typer.Argument(help="Media files.", metavar="VIDEO...")],
    lake: Annotated[Path | None, typer.Option(help="Not read or written.", metavar="DIR")] = None,
    workers: WorkersOption = None,
    output_format: FormatOption = Format.table,
) -> None:
    """Find where videos change scene, with no lake."""
    from tasks.segment_files import SEGMENT_COLUMNS, segment_files

    settings = load_settings(workers=workers)
    rows, problems = segment_files(videos, settings.abm, settings.worker_count, settings.media_timeout_seconds)
    print_rows(SEGMENT_COLUMNS, rows, output_format)
    if problems:
        raise VenetError("\n".join([f"{len(problems):,} file(s) could not be read whole.", *problems]))


@app.command()
def status(
    lake: LakeOption = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check the SHA-256 of the snapshot's files.")] = False,
    snapshots: Annotated[bool, typer.Option("--snapshots", help="List the kept snapshots instead.")] = False,
    output_format: FormatOption = Format.table,
) -> None:
    """Show the snapshot, its age, counts, failures and disk use."""
    from flows import care

    care.status(load_settings(lake=lake), verify, snapshots, output_format)


@app.command()
def rollback(
    snapshot: Annotated[str | None, typer.Argument(help="An id. None: the last one with other content.")] = None,
    lake: LakeOption = None,
) -> None:
    """Make an earlier snapshot the current one, with its model."""
    from flows import care

    care.rollback(load_settings(lake=lake), snapshot)


@app.command()
def vacuum(
    lake: LakeOption = None,
    keep: Annotated[int | None, typer.Option(help="The newest snapshots to keep.", show_default="7", min=1)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be freed.")] = False,
) -> None:
    """Free the files that no kept snapshot needs."""
    from flows import care

    care.vacuum(load_settings(lake=lake, keep_snapshots=keep), dry_run)


@app.command()
def serve(port: Annotated[int, typer.Option(help="On 127.0.0.1.", min=1, max=65535)] = 4200) -> None:
    """Run a Prefect server, both work pools and the deployments, until Ctrl-C."""
    from flows.serve import serve as run_all

    run_all(port)


@app.command()
def deployments() -> None:
    """Print prefect.yaml, for deploying an installed package to your own server."""
    from flows.serve import packaged_deployments

    print(packaged_deployments().read_text(encoding="utf-8"), end="")


@app.command()
def demo(lake: Annotated[Path, typer.Option(help="The lake's folder.", metavar="DIR")] = Path("demo-lake")) -> None:
    """Refresh the small course that ships with venet, and show what was found."""
    from flows.demo import COURSE, describe_findings

    _run_refresh(load_settings(lake=lake), [str(COURSE)], [])
    print(inert(describe_findings(lake)))


def _run_refresh(settings: Settings, sources: list[str], to_forget: list[str]) -> None:
    from flows.plan import plan_refresh

    plan_refresh(sources, to_forget, settings)
    from prefect.settings import get_current_settings

    from flows.refresh import refresh as refresh_flow
    from flows.summary import describe

    has_server = bool(get_current_settings().api.url)
    if settings.use_gpu_pool and not has_server:
        raise CallError("use_gpu_pool needs the Prefect server that has that pool. Set PREFECT_API_URL.")
    # A temporary server takes longer to start than a quiet night takes, and nobody could look at it.
    run = refresh_flow if has_server or settings.dask_address or settings.notify_block else refresh_flow.fn
    given = settings.model_dump(mode="json", exclude_unset=True)
    lake, model = given.pop("lake", None), given.pop("model", None)
    print(inert(describe(run(sources, lake, model, given, to_forget))))


def main() -> None:
    """Exits with 2 on a wrong call, and with 1 when the work could not be done."""
    configure_environment()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except Exception as error:
        if os.environ.get("VENET_DEBUG"):
            raise
        say(f"Error: {_explain(error)}")
        sys.exit(2 if isinstance(error, CallError | LakeCallError) else 1)


def _explain(error: Exception) -> str:
    if isinstance(error, VenetError | LakeError):
        return str(error)
    if "No space left on device" in str(error) or "Disk quota exceeded" in str(error):  # also from Arrow and DuckDB
        return f"The disk is full ({error}). Free some with `venet vacuum`, and run again: finished work is kept."
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free disk space."
    if "Failed to reach API" in str(error):
        return f"{error} Start that Prefect server, or unset PREFECT_API_URL to run without one."
    return f"unexpected {error!r}. Set VENET_DEBUG=1 to see where, and please report it."
