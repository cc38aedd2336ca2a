"""Dagster resources: a project's inputs, output store and experiment ledger."""
