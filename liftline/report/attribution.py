"""What the platforms claim, beside what holdouts and the mix model find."""

from liftline.report.answer import Answer, Tables, ratio
from liftline.tables.attribution import ATTRIBUTION_RETURNS, ATTRIBUTION_SUMMARY


def attribution_answer(tables: Tables) -> Answer:
    recent = tables[ATTRIBUTION_RETURNS].query("window == '13w'")
    channels = recent.merge(tables[ATTRIBUTION_SUMMARY], on="channel")
    apart = ", ".join(channels.loc[channels["disagree"].eq(True), "channel"])
    return Answer(
        "What the platforms' claims are worth",
        "Returns over the last 13 weeks, with 90% intervals. "
        "To bid on incremental results, multiply what a platform reports by today's multiplier."
        + (f" The calibration and the mix model disagree on {apart}." if apart else ""),
        ("Channel", "Reported", "Calibrated", "Mix model", "Multiplier today"),
        [
            (
                row["channel"],
                ratio(row["reported_roas"]),
                _estimate(row, "calibrated_roas") if row["anchors"] else "uncalibrated",
                _estimate(row, "mix_model_roas"),
                _estimate(row, "multiplier"),
            )
            for row in channels.to_dict("records")
        ],
        range(1, 5),
    )


def _estimate(row: dict, name: str) -> str:
    middle, lower, upper = (ratio(row[name + end]) for end in ("", "_lower", "_upper"))
    return middle if lower == upper else f"{middle} ({lower} to {upper})"
