"""The commands that help to set Tamis up: `examples`, `schema` and `completion`."""
