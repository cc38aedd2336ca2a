"""The PyMC models, and their compiled form. A change to any file here compiles them again."""
