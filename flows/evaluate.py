"""`venet evaluate`. It needs no Prefect."""

from collections.abc import Sequence
from pathlib import Path

from flows.output import Format, print_rows, say
from flows.progress import showing_progress
from flows.settings import Settings
from storage.lake import Lake
from tasks.evaluate import Evaluator, Result, metric_rows, publish_results
from venet.errors import VenetError
from venet.models import DEFAULT_MODEL, MODEL_NAMES, check_model_name

COLUMNS = ("model", "metric", "value", "low", "high", "query_count")
PROBLEMS_SHOWN = 20


def evaluate(
    settings: Settings, models: Sequence[str], links: Path | None, segment_labels: Path | None, output_format: Format
) -> None:
    lake = Lake(settings.lake)
    named = [name.strip() for each in models for name in each.split(",")]
    named = named or [settings.model or lake.manifest().chosen_model or DEFAULT_MODEL, "embedding", "tfidf"]
    names = dict.fromkeys(MODEL_NAMES if "all" in named else map(check_model_name, named))
    evaluator = Evaluator(lake, settings.for_models, links, segment_labels)
    if evaluator.problems:
        say("\n".join([f"{len(evaluator.problems):,} row(s) are left out.", *evaluator.problems[:PROBLEMS_SHOWN]]))
    say(evaluator.describe())
    results, failures = [], []
    for name in names:
        say(f"Measuring {name}.")
        try:
            with showing_progress() as progress:
                results.append(evaluator.measure(name, progress))
        except VenetError as error:
            failures.append(f"{name}: {error}")
    if results:
        _show(results, output_format)
        with lake.locked(settings.lock_wait_seconds, say):
            publish_results(lake, results)
    if failures:
        raise VenetError("\n".join([f"{len(failures)} model(s) could not be measured.", *failures]))


def _show(results: list[Result], output_format: Format) -> None:
    rows = list(metric_rows(results))
    if output_format == Format.table:  # the models stand side by side under each metric
        order = [figure.metric for figure in results[0].figures]
        rows.sort(key=lambda row: order.index(row["metric"]))
    print_rows(COLUMNS, ([row[column] for column in COLUMNS] for row in rows), output_format)
    if results[0].misses:
        say("\n  ".join([f"\nThe worst misses of {results[0].model}:", *results[0].misses]))
