"""Matching cases across runs, folding their repeats, and accounting for every one."""
