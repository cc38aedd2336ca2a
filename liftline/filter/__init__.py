"""Keeping the posterior current: a particle step most weeks, a refit when one is called for."""
