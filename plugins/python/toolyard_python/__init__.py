"""The `run_python` tool."""
