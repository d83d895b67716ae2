"""Every read of schema `lineage`, as typed functions."""
