"""Runs users' subclasses of SmartETL's processors and loaders."""
