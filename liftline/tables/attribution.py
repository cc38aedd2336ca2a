"""Platform-reported results, calibrated by experiments."""

ATTRIBUTION_TABLES = ()
