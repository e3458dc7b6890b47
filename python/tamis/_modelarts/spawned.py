"""The main module of the processes that an operator spawns, which must import what its worker can."""

from tamis._modelarts import imports

imports.add_finders()
