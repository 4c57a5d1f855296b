"""Write docs/reference.md and docs/dictionary.md from the code. `make docs` runs this."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import duckdb
from typer.main import get_command

from flows.cli.app import build_app
from flows.cli.output import Format
from flows.settings import Settings
from storage.tables import TABLES
from storage.views import VIEWS

DOCS = Path(__file__).parents[1] / "docs"
MADE_BY = "`make docs` writes this page from the code."
COMMANDS_INTRODUCTION = """\
A command that prints rows writes only those to standard output. Progress and messages go to standard error.
`VENET_DEBUG=1` adds a traceback to an error.

| Exit code | Means |
|---|---|
| 0 | done. For `refresh`: published or unchanged, even if single items failed |
| 1 | the work could not be done, and readers still see a whole snapshot |
| 2 | a wrong call: an unknown source, model, setting, id or table |
"""
SETTINGS_INTRODUCTION = """\
A setting comes from its flag, else from `VENET_` and its name in capitals, else from `venet.toml` in the working
folder. A flow takes them in its `settings` parameter. A later run takes over only the model's name and
[a few settings of each crawl](crawling.md#later-nights), so put lasting ones in `venet.toml`:

```toml
lake = "/data/venet"
whisper_model = "small"
keep_snapshots = 14
```

`HTTPS_PROXY` and `REQUESTS_CA_BUNDLE` work as they do for requests. yt-dlp heeds only the first.
"""


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    names = list(header)
    lines = [names, ["---"] * len(names), *([cell.replace("|", r"\|") for cell in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def parameter_row(parameter: Any) -> tuple[str, str, str]:
    is_option = parameter.param_type_name == "option"
    names = [*parameter.opts, *parameter.secondary_opts] if is_option else [parameter.name.upper()]
    choices = ", ".join(Format) if "--format" in names else ""
    default = parameter.show_default if isinstance(parameter.show_default, str) else str(parameter.default or "")
    meaning = " ".join(filter(None, (parameter.help, choices and f"One of: {choices}.")))
    return ", ".join(f"`{name}`" for name in names), "required" if parameter.required else default, meaning


def reference() -> Iterator[str]:
    yield from ("# Commands and settings\n", f"{MADE_BY}\n", "## Commands\n", COMMANDS_INTRODUCTION)
    application: Any = get_command(build_app())
    for name, command in application.commands.items():
        yield from (f"### `venet {name}`\n", f"{command.help}\n")
        if command.params:
            yield table(("Takes", "Default", "Means"), map(parameter_row, command.params))
    yield from ("## Settings\n", SETTINGS_INTRODUCTION)
    fields = sorted(Settings.model_fields.items())
    rows = ((f"`{name}`", shown_default(each.default), each.description or "") for name, each in fields)
    yield table(("Name", "Default", "Means"), rows)


def shown_default(value: Any) -> str:
    return "" if value in (None, "") else f"`{str(value).lower() if isinstance(value, bool) else value}`"


def dictionary() -> Iterator[str]:
    yield "# Data dictionary\n"
    yield f'{MADE_BY} The same comments are in the catalog: `venet sql "FROM duckdb_columns()"`.\n'
    yield "## Views and macros\n"
    for view in VIEWS:
        yield from (f"### `{view.name}{f'({view.parameter})' if view.parameter else ''}`\n", f"{view.comment}\n")
        yield table(("Column", "Means"), ((f"`{name}`", view.comment_on(name)) for name in view.columns))
    yield "## Tables\n"
    for each in TABLES.values():
        key = f" Key: {', '.join(f'`{name}`' for name in each.key)}." if each.key else ""
        yield from (f"### `{each.name}`\n", f"{each.comment}{key}\n")
        types = duckdb.from_arrow(each.arrow_schema.empty_table()).types
        rows = (
            (
                f"`{column.name}`",
                f"{kind}{', or null' * column.is_nullable}",
                column.comment + (f" One of: {', '.join(column.choices)}." if column.choices else ""),
            )
            for column, kind in zip(each.columns, types, strict=True)
        )
        yield table(("Column", "Type", "Means"), rows)


def pages() -> dict[Path, str]:
    return {DOCS / f"{page.__name__}.md": "\n".join(page()) for page in (reference, dictionary)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
