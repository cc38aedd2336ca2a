"""Reading users' files and writing results. The statistics never import this."""
