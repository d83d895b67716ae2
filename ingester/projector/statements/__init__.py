"""Column lineage from SQL: the I/O around `ingester.rules.sql`.

`plans` asks `reading` for the statements that it lacks, and a `parser` process outlines them. A pass waits
only briefly for that: the rest are read between passes, and their runs are queued again. `edges` traces each
plan, again whenever a schema changes.
"""
