"""Figures for people to read."""

from math import isnan


def rounded(value: float) -> str:
    """Three significant figures, written out whatever the currency's size."""
    if isnan(value):
        return "n/a"
    value = float(f"{value:.3g}") + 0.0
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:g}"
