"""Advertisers with a known truth."""
