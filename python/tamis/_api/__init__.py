"""The Python API, which the package itself exports."""
