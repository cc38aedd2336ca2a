"""An example of `plan.margin` in the units of the proposed target."""

from liftline.decisions.margin import USUAL_MARGIN, margin_text, names_money
from liftline.model.prior_scales import names_a_count
from liftline.scaffold.column_names import mentions, words
from liftline.scaffold.column_profile import ColumnProfile
from liftline.scaffold.proposal import Proposal


def suggested_margin(proposal: Proposal, tables: list[ColumnProfile]) -> str:
    """With its comment. Where a unit's value is unknown, any figure would mislead."""
    target, share = proposal.target, f"{USUAL_MARGIN:.0%}"
    figures = {name: values for table in tables for name, values in table.numbers.items()}
    about = f"profit on one unit of {words(target) or 'the target'}"
    if proposal.value_per_unit and (value := figures[proposal.value_per_unit].median()) > 0:
        example = margin_text(USUAL_MARGIN * value)
        return f"{example}  # {about}: here {share} of its value of {margin_text(value)}"
    spend = sum(figures[name].sum() for name in _spend_columns(proposal) if name in figures)
    may_be_money = mentions(target, "sales|total|amount") and not names_a_count(target)
    if names_money(target) or (
        may_be_money and target in figures and figures[target].sum() > spend
    ):
        return f"{USUAL_MARGIN}  # {about}: if that is money, {USUAL_MARGIN} is {share}"
    return f" # fill in the {about}, in money and not as a share"


def _spend_columns(proposal: Proposal) -> list[str]:
    return [str(channel["spend"]) for channel in proposal.channels.values()]
