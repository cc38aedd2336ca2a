"""The published tables, each declared once."""
