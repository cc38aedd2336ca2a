"""Leave-future-out scores."""
