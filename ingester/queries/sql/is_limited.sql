SELECT lineage.is_limited()
