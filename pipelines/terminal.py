"""What the command line prints. Names from users' files stay text, never markup."""

from collections.abc import Iterable

from rich import box, progress
from rich.console import Console
from rich.table import Table

from liftline.report.findings import Findings

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def warn(message: str) -> None:
    err.print(message, soft_wrap=True)


def show_findings(findings: Findings) -> None:
    style = "bold" if findings.status == "published" else "bold red"
    out.print(f"\nWeek of {findings.week}: {findings.message}", style=style)
    for answer in findings.answers:
        out.print(f"\n{answer.title}", style="bold")
        if answer.text:
            out.print(answer.text)
        show_table(answer.header, answer.rows, answer.figure_columns)


def show_table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]], figures: range) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index in figures else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    out.print(table)


def progress_bar() -> progress.Progress:
    return progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=err,
        transient=True,
        disable=not err.is_terminal,
    )
