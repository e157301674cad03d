"""One module for each format with a structure of its own. Each has a `read` that returns a run."""
