"""Warnings about spend itself: collinear channels, and spikes."""

from collections.abc import Iterator

import numpy as np

from liftline.diagnostics.gates import Finding
from liftline.model.dataset import Dataset, usual_peak
from liftline.rounding import rounded

COLLINEAR_SHARE = 0.8  # of a channel's variance: an inflation factor of 5


def collinearity_findings(data: Dataset) -> Iterator[Finding]:
    """By how much of each channel's variance the others explain, less what chance would."""
    # Within cells, since changes that differ between them tell channels apart too.
    centred = data.spend - data.spend.mean(axis=-1, keepdims=True, where=data.is_seen)
    spend = centred[:, data.is_seen]
    n_points = spend.shape[1]
    varying = np.flatnonzero(np.ptp(spend, axis=1))
    if len(varying) < 2:
        return
    correlation = np.corrcoef(spend[varying])
    unexplained = 1 / np.diag(np.linalg.inv(correlation + 1e-9 * np.eye(len(varying))))
    explained = 1 - unexplained * (n_points - 1) / max(n_points - len(varying), 1)
    nearest = np.abs(correlation - np.eye(len(varying))).argmax(axis=1)
    for channel, other, share in zip(varying, varying[nearest], explained, strict=True):
        if share > COLLINEAR_SHARE:
            message = (
                f"Other channels, above all {data.channels[other]}, explain {share:.0%} of the "
                "changes in its spend, so the weekly data cannot tell their returns apart. "
                "Vary them separately, test one, or merge them."
            )
            yield Finding("spend_is_distinct", data.channels[channel], "warn", share, message)


def spike_findings(data: Dataset) -> Iterator[Finding]:
    for channel, spend in zip(data.channels, data.spend.sum(axis=1), strict=True):
        if spend.max() > (peak := usual_peak(spend)):
            message = (
                f"It spent {rounded(spend.max())} in the week of {data.weeks[spend.argmax()]}, "
                f"against a usual peak of {rounded(peak)}. The priors ignore that week and the fit "
                "uses it. If it is an invoice for a longer time, spread it over those weeks."
            )
            yield Finding("spend_has_no_spike", channel, "warn", spend.max() / peak, message)
