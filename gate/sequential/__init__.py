"""Which cases to run next, and when a run may end."""
