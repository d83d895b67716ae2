"""The OpenLineage HTTP API, in front of the events topic."""
