"""The marketing-mix model, from arrays to a stored posterior."""
