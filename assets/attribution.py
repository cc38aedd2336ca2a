"""Platform-reported results, calibrated by experiments."""

STAGES = ()
