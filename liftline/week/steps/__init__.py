"""The steps of a week, by subject. The registry takes every step that these modules declare."""
