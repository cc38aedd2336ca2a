"""Tables as the docs show them."""

import pandas as pd


def print_table(table: pd.DataFrame, number_format: str) -> None:
    table = table.map(lambda value: "" if pd.isna(value) else number_format.format(value))
    rows = [list(table.reset_index()), *table.reset_index().astype(str).to_numpy().tolist()]
    rows.insert(1, ["---"] * len(rows[0]))
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n", end="\n\n", flush=True)
