"""What runs inside a Python plugin. The build also uses `shapes` and `packages`."""
