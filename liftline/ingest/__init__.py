"""From a user's sources to the weekly table, studies, plans and known future values."""
