//! Operators that are written in Python.
