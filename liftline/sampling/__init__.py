"""Compiles a log density and runs NUTS on it, whatever the model. Only this package knows nutpie.

Describe the model with the types in `interface`, then call `run.run_nuts`.
"""
