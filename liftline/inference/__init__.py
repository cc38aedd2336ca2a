"""The mix model's posterior density, and its fit."""
