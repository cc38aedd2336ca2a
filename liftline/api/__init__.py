"""What notebooks call: stored weeks, fits of data frames, and portfolios."""
