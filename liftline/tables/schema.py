"""How a table is declared. Its Parquet types, expectations and documentation follow from this."""

from dataclasses import dataclass
from datetime import date

import pandas as pd
import pyarrow as pa

DATE, TEXT, NUMBER, COUNT, FLAG = pa.date32(), pa.string(), pa.float64(), pa.int64(), pa.bool_()


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    description: str
    nullable: bool = False
    minimum: float | None = None
    maximum: float | None = None
    allowed: tuple[str, ...] = ()

    @property
    def meaning(self) -> str:
        allowed = ", ".join(f"`{value}`" for value in self.allowed)
        return f"{self.description} One of {allowed}." if allowed else self.description


# Not `week`: a column named like its folder stops pandas from reading the folder.
AS_OF_WEEK = Column("as_of_week", DATE, "First day of the week as of which this was computed.")


@dataclass(frozen=True, eq=False)
class Table:
    """Each is declared once, so it equals only itself."""

    name: str
    description: str
    key: tuple[str, ...]  # identifies a row within one week
    columns: tuple[Column, ...]

    @property
    def stored_columns(self) -> tuple[Column, ...]:
        return (AS_OF_WEEK, *self.columns)

    @property
    def arrow_schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.stored_columns])

    def to_arrow(self, frame: pd.DataFrame, week: date) -> pa.Table:
        """Exactly the declared columns and types, sorted by key, even when there are no rows."""
        if frame.empty:
            return self.arrow_schema.empty_table()
        arrays = [pa.array(frame[c.name], from_pandas=True).cast(c.type) for c in self.columns]
        weeks = pa.repeat(pa.scalar(week, DATE), len(frame))
        rows = pa.Table.from_arrays([weeks, *arrays], schema=self.arrow_schema)
        return rows.sort_by([(name, "ascending") for name in self.key]) if self.key else rows
