"""Budget plans, and the value of knowing more."""
