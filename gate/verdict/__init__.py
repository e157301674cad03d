"""From paired cases and a policy to one result. `compare.compare_runs` is the way in."""
