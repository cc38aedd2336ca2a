"""Attribution's two PyMC models, and the arrays that they read."""
