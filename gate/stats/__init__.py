"""Arrays in, estimates out. Nothing here knows of files or policies.

Differences are improvements: larger is better. `alpha` is a two-sided error rate.
"""
