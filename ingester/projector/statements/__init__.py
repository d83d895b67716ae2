"""Column lineage from SQL: the I/O around `ingester.rules.sql`.

A pass never parses. `plans` notes the statements that it lacks, and `reading` has a `parser` process outline
them between passes and queues their runs again. `edges` traces each plan, again whenever a schema changes.
"""
