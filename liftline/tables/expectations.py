"""Running Great Expectations, and the suite that a table's declaration implies."""

import sys
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from liftline.tables.schema import NUMBER, TEXT, Table

LARGEST_FINITE = sys.float_info.max


class Rule(NamedTuple):
    """An expectation by name, so that declaring one does not import the library."""

    expectation: str
    arguments: dict[str, Any]


def not_null(column: str) -> Rule:
    return Rule("ExpectColumnValuesToNotBeNull", {"column": column})


def between(column: str, minimum: float | None = None, maximum: float | None = None) -> Rule:
    """Always closed at both ends: an open end lets infinity pass. Nulls are skipped."""
    limits = {
        "min_value": -LARGEST_FINITE if minimum is None else minimum,
        "max_value": LARGEST_FINITE if maximum is None else maximum,
    }
    return Rule("ExpectColumnValuesToBeBetween", {"column": column, **limits})


def unique(*columns: str) -> Rule:
    if len(columns) == 1:
        return Rule("ExpectColumnValuesToBeUnique", {"column": columns[0]})
    return Rule("ExpectCompoundColumnsToBeUnique", {"column_list": list(columns)})


def rules_of(table: Table) -> Iterator[tuple[str, Rule]]:
    if table.key:
        yield "the key is unique", unique(*table.key)
    for column in table.columns:
        if not column.nullable:
            yield f"{column.name} is filled", not_null(column.name)
        if column.type == NUMBER or column.minimum is not None:
            yield f"{column.name} is in range", between(column.name, column.minimum, column.maximum)
        if column.allowed:
            arguments = {"column": column.name, "value_set": list(column.allowed)}
            yield f"{column.name} is a known value", Rule("ExpectColumnValuesToBeInSet", arguments)


def refuse_broken(tables: Mapping[Table, pa.Table]) -> None:
    """Raise unless every table meets its declaration.

    An expectation costs milliseconds however few its rows, and a week has hundreds. So columns
    under the same expectation are checked together, and one by one only to name a fault.
    """
    stacks: dict[str, tuple[Rule, list[pa.Array]]] = {}
    for table, rows in tables.items():
        for _, rule in rules_of(table) if len(rows) else ():
            shared, values = _stackable(rule, table, rows)
            stacks.setdefault(repr(shared), (shared, []))[1].extend(values.chunks)
    if all(_holds(rule, pa.concat_arrays(parts)) for rule, parts in stacks.values()):
        return
    failed = [
        f"in {table.name}, {name}"
        for table, rows in tables.items()
        if len(rows)
        for name, positions in rows_breaking(rows.to_pandas(), dict(rules_of(table))).items()
        if positions
    ]
    if failed:
        raise ValueError(f"The week was not published. Expected: {'; '.join(failed)}.")


def _stackable(rule: Rule, table: Table, rows: pa.Table) -> tuple[Rule, pa.ChunkedArray]:
    """The same test, as a rule on one column named `value` that other tables can share."""
    arguments = dict(rule.arguments)
    names = arguments.pop("column_list", None) or [arguments.pop("column")]
    if rule.expectation.endswith("Unique"):
        key = (rows[name].cast(TEXT) for name in names)
        joined = pc.binary_join_element_wise(table.name, *key, "|", null_handling="replace")
        return unique("value"), joined
    values = pa.chunked_array([rows[names[0]].unique()])
    if "value_set" in arguments:  # as each value's place in its own set, or -1
        places = pc.index_in(values.drop_null(), pa.array(arguments["value_set"])).fill_null(-1)
        return between("value", minimum=0), places.cast(NUMBER)
    kind = NUMBER if "min_value" in arguments else TEXT
    return Rule(rule.expectation, arguments | {"column": "value"}), values.cast(kind)


def _holds(rule: Rule, values: pa.Array) -> bool:
    return not rows_breaking(pd.DataFrame({"value": values.to_pandas()}), {"rule": rule})["rule"]


def rows_breaking(frame: pd.DataFrame, rules: Mapping[str, Rule]) -> dict[str, list[int]]:
    """For each rule, the positions of the rows that break it."""
    import great_expectations as gx  # takes seconds, so only when there is work for it

    batch = _batch_definition().get_batch({"dataframe": frame.reset_index(drop=True)})
    suite = gx.ExpectationSuite(
        "liftline",
        [
            getattr(gx.expectations, rule.expectation)(**rule.arguments, meta={"rule": name})
            for name, rule in rules.items()
        ],
    )
    broken = {}
    for result in batch.validate(suite, result_format="COMPLETE").results:
        name = result.expectation_config.meta["rule"]
        broken[name] = [] if result.success else result.result.get("unexpected_index_list")
        if broken[name] is None:
            raise RuntimeError(f"Could not check that {name}: {result.exception_info}")
    return {name: broken[name] for name in rules}


@cache
def _batch_definition() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    context = gx.get_context(
        mode="ephemeral",
        project_config=base.DataContextConfig(
            analytics_enabled=False,
            progress_bars=base.ProgressBarsConfig(globally=False),
            store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        ),
    )
    frames = context.data_sources.add_pandas("frames").add_dataframe_asset("frame")
    return frames.add_batch_definition_whole_dataframe("whole")
