"""Continuous Causal Calibration: from platform-reported results to incremental ones."""
