"""The command line: wiring, and the exit code."""
