"""A week's findings, for people."""
