"""Whether a week can be trusted: gates, warnings, and what estimates rest on."""
