"""Thin Dagster assets and their checks, by subject."""
