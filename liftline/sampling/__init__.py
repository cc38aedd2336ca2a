"""Compiling a model and running NUTS on it. Only this package knows nutpie."""
