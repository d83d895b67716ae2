"""Delivers events to other OpenLineage backends, over HTTP."""
