"""The values of the weekly table that look like accidents. docs/plausibility.md has the rules."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from liftline.config.settings import Settings
from liftline.plausibility.causes import oddity_of
from liftline.plausibility.delivery import is_borne_out, partners_of, price_jumps
from liftline.plausibility.doubt import DoubtfulValue
from liftline.plausibility.jumps import Jump, jumps_of
from liftline.plausibility.limits import amount_limits, may_jump, target_limits
from liftline.plausibility.money import spend_not_in_money
from liftline.plausibility.newest_week import recent_surprises
from liftline.plausibility.real_moves import is_habit
from liftline.plausibility.restatements import doubtful_restatement
from liftline.plausibility.series import Series, series_of
from liftline.plausibility.verdicts import IsConfirmed, holding
from liftline.tables.columns import ROLES

MAX_ODD_ROWS = 3
MONEY_ROLES = ("target", "spend", "value_per_unit")


def doubtful_values(
    observations: pd.DataFrame,
    accepted: pd.DataFrame | None,
    is_confirmed: IsConfirmed,
    settings: Settings,
) -> list[DoubtfulValue]:
    """One for each accident, earliest first, and then a few odd target rows that hold nothing.

    `accepted` is the table as the newest good week saw it. Its rows are not judged again.
    `is_confirmed` is also asked about values that turn out to hold nothing anyway.
    """
    table = sorted(series_of(observations, accepted), key=lambda series: ROLES.index(series.role))
    target, controls = table[0], [series for series in table if series.role == "control"]
    not_money = spend_not_in_money(table, settings)
    mended = _mended_units(table, settings) if not not_money else set()
    target_jumps = jumps_of(target, partial(target_limits, controls=controls))

    held: list[DoubtfulValue] = []
    confirmed: list[DoubtfulValue] = []

    def is_real(doubt: DoubtfulValue) -> bool:
        confirmed.extend([doubt] if is_confirmed(doubt) else [])
        return doubt in confirmed

    for series in table:
        if series is target:
            doubts = [jump.doubt() for jump in holding(target_jumps, is_real)]
        else:
            doubts = list(_of_an_amount(series, table, is_real))
        if series.variable not in mended:
            doubts = _with_restatement(series, doubts, is_real)
        # A channel's spend and exposure fail together, and spend comes first.
        named = {(d.variable, d.cell, d.week) for d in held + confirmed if d.role != series.role}
        held += [doubt for doubt in doubts if (doubt.variable, doubt.cell, doubt.week) not in named]
    # A unit that changed in the first half of the history is named already, and more exactly.
    halfway = target.weeks[len(target.weeks) // 2]
    if not any(doubt.role in MONEY_ROLES and doubt.week <= halfway for doubt in held):
        held += [doubt for doubt in not_money if not is_confirmed(doubt)]
    surprises = recent_surprises(target, table)
    # A jump in the same week names the accident better, and its confirmation covers the total.
    judged = {doubt.week for doubt in held + confirmed if doubt.role == "target"}
    held += [d for d in surprises if d.holds and d.week not in judged and not is_confirmed(d)]
    held.sort(key=lambda doubt: doubt.week)
    strict = jumps_of(target, partial(target_limits, controls=controls, is_strict=True))
    return held + _odd_rows(target_jumps, strict, surprises, held, is_confirmed)


def _of_an_amount(
    series: Series, table: Sequence[Series], is_confirmed: IsConfirmed
) -> Iterator[DoubtfulValue]:
    partners, held = partners_of(series, table), []
    jumps = jumps_of(series, amount_limits) if may_jump(series) else []
    for jump in holding(jumps, is_confirmed):
        if not any(is_borne_out(jump, partner) for partner in partners):
            held.append(jump.run)
            yield jump.doubt()
    for partner in partners:
        for jump in holding(list(price_jumps(series, partner)), is_confirmed, partner.role):
            if not any(run.start < jump.run.stop and jump.run.start < run.stop for run in held):
                held.append(jump.run)
                yield jump.doubt(partner.role)


def _with_restatement(
    series: Series, doubts: list[DoubtfulValue], is_confirmed: IsConfirmed
) -> list[DoubtfulValue]:
    """A restatement stands for the jumps that it makes. A jump in the same row names it better."""
    restatement = doubtful_restatement(series)
    if restatement is None or any(restatement.starts_with(doubt) for doubt in doubts):
        return doubts
    others = [doubt for doubt in doubts if not restatement.makes(doubt)]
    return others if is_confirmed(restatement.doubt) else [restatement.doubt, *others]


def _mended_units(table: Sequence[Series], settings: Settings) -> set[str]:
    """The variables that may be rescaled, because spend was not money when it was accepted."""
    # A value per unit that is new says what the accepted target was worth too.
    before = [
        s if s.role == "value_per_unit" and np.isnan(s.accepted).all() else s.as_accepted()
        for s in table
    ]
    if not spend_not_in_money(before, settings):
        return set()
    return {s.variable for s in table if s.role in MONEY_ROLES}


def _odd_rows(
    jumps: Sequence[Jump],
    strict: Sequence[Jump],
    surprises: Sequence[DoubtfulValue],
    held: Sequence[DoubtfulValue],
    is_confirmed: IsConfirmed,
) -> list[DoubtfulValue]:
    """The target's rows that hold nothing, each named as it would be if it did.

    Recent surprises come first, since they move the week's figures. Then the biggest jumps.
    """

    def is_covered(jump: Jump) -> bool:
        return any(j.run.start < jump.run.stop and jump.run.start < j.run.stop for j in jumps)

    held_weeks = {doubt.week for doubt in held if doubt.role == "target"}
    odd = []
    for jump in sorted([*jumps, *(j for j in strict if not is_covered(j))], key=_smallness):
        doubt = jump.doubt()
        if doubt.week not in held_weeks and (
            is_confirmed(doubt) or not is_habit(jump.run, jump.series, jump.limits, [])
        ):
            cause = f"{oddity_of(jump.run)} {jump.where}".strip()
            odd.append(replace(doubt, cause=cause, holds=False))
    named = held_weeks | {doubt.week for doubt in odd}
    odd += [replace(doubt, holds=False) for doubt in surprises if doubt.week not in named]
    odd.sort(key=lambda doubt: all(doubt.week != other.week for other in surprises))
    return odd[:MAX_ODD_ROWS]


def _smallness(jump: Jump) -> float:
    return -abs(jump.run.size)
