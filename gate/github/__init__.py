"""The edge with git and GitHub: the event, the API, the baseline, the comment, the step's files."""
