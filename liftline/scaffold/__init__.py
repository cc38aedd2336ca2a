"""Starting a project: the settings that `init` proposes, and the demo."""
