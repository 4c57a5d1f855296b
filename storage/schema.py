"""The vocabulary in which tables are declared."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class Column:
    """A column's type and meaning, and the values that it may hold."""

    name: str
    type: pa.DataType
    comment: str
    is_nullable: bool = False
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reference:
    """These columns, when not null, are the key of a row in `table`."""

    table: str
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """The one declaration behind a table's Arrow schema, its checks and its comments."""

    name: str
    comment: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    references: tuple[Reference, ...] = ()
    rules: tuple[str, ...] = ()
    """SQL conditions that every row meets."""

    @property
    def arrow_schema(self) -> pa.Schema:
        fields = [pa.field(column.name, column.type, metadata={"comment": column.comment}) for column in self.columns]
        return pa.schema(fields, metadata={"comment": self.comment})
