"""Runs one statement in DuckDB on one thread, and prints the number that it gives."""

import sys

import duckdb

connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
connection.execute("SET enable_progress_bar = false")
print(connection.execute(sys.argv[1]).fetchall()[0][0])
