"""One week, defined once: its steps, and what runs and publishes them."""
