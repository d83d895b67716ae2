"""What a run did to a dataset, as bits. They are stored in `run_evidence.flags`, so never change one."""

DROP, ALTER, CREATE, OVERWRITE, RENAME = (1 << bit for bit in range(5))
CHANGES = DROP | ALTER | CREATE | OVERWRITE | RENAME
PART = 1 << 5  # only a part of it was written. On the nil dataset: SQL said so in an event with no outputs
LISTED = 1 << 6  # it is among the inputs or outputs
STATED = 1 << 7  # a `lineage` facet states its sources
RENAMED_AWAY = 1 << 8
EXPLICIT = 1 << 9  # on the nil dataset: the job had a `lineage` facet
