"""Runs users' Python code on records, in worker processes."""
