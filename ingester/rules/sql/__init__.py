"""Column lineage from SQL, in three steps, so that only the first is slow and each is repeated only when its
own input changes.

1. `parsing` and `queries` turn a text into an `outline`, with sqlglot. That needs no schema.
2. `binding` joins the outlines of a run to its inputs, and gives a plan for each output.
3. `tracing` follows a plan's columns through the schemas that are known today.
"""
