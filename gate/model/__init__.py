"""Frozen values that the other layers hand to each other."""
