"""Lift experiments, and how they become likelihood factors."""
