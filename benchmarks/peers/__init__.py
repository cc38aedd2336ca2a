"""PyMC-Marketing and Meridian, each run by a script in an environment of its own."""
