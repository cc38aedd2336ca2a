"""What each experiment changed."""

import pandas as pd

from liftline.diagnostics.warnings import CONFLICT_ALARM_Z
from liftline.model.priors import Z_90
from liftline.report.answer import Answer, Bars, Span
from liftline.report.layout import Section
from liftline.report.report_data import ReportData
from liftline.report.words import count, listed, ratio
from liftline.rounding import rounded
from liftline.tables.evidence import CALIBRATION_EFFECTS
from liftline.tables.inputs import PRIOR_STORE

STUDIES_SHOWN = 8


def section(report_data: ReportData) -> Section:
    store, effects = report_data.tables[PRIOR_STORE], report_data.tables[CALIBRATION_EFFECTS]
    title = "What each experiment changed"
    if store.empty:
        text = (
            "No lift test has been entered. Spend tends to follow demand, so weekly data alone can "
            "flatter a channel; a test tells the two apart. Enter a result in the experiments file "
            "or with `liftline experiments add`."
        )
        return Section("studies", "Experiments", title, text)
    in_use = store[store["weight"] > 0]
    text = f"The model uses {count(in_use['id'].nunique(), 'experiment')}."
    if untested := [name for name in report_data.paid if name not in set(in_use["channel"])]:
        text += f" None covers {listed(untested)}."
    if unused := sorted(set(store["id"]) - set(effects["id"])):
        text += f" It cannot use {listed(unused)}: the warnings below say why."
    moves = (effects["roas_with"] / effects["roas_without"] - 1).abs()
    rows = effects.loc[moves.sort_values(ascending=False).index]
    how_to_read = (
        "The ring is the channel's return without that one experiment, and the dot is with it; "
        "bars and ± are roughly 90% intervals. Those that moved a return most come first."
    )
    blocks = _table(how_to_read, rows).split(STUDIES_SHOWN, "The other experiments")
    return Section("studies", "Experiments", title, text, blocks)


def _table(text: str, effects: pd.DataFrame) -> Answer:
    rows = list(effects.itertuples())
    return Answer(
        "",
        text,
        ("Experiment", "Channel", "Return without", "With", "Lift measured", "Other evidence"),
        [
            (
                row.id,
                row.channel,
                ratio(row.roas_without),
                ratio(row.roas_with) if row.weight else "not used",
                f"{rounded(row.lift)} ± {rounded(Z_90 * row.se)}",
                "conflicts" if abs(row.conflict_z) >= CONFLICT_ALARM_Z else "agrees",
            )
            for row in rows
        ],
        range(2, 5),
        Bars(
            "Return without, and with",
            [
                (
                    _span(row.roas_without, row.roas_sd_without)._replace(style="before"),
                    _span(row.roas_with, row.roas_sd_with)._replace(channel=row.channel),
                )
                for row in rows
            ],
        ),
    )


def _span(mean: float, sd: float) -> Span:
    return Span(max(mean - Z_90 * sd, 0), mean, mean + Z_90 * sd)
