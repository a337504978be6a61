"""Pairs of variables that act together: a search, a test of each beside its stand-ins, and what is told of it."""
