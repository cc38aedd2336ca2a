"""From a file's bytes, or a query, to typed columns."""
