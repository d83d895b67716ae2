"""Turns OpenLineage events in Kafka into Postgres rows. These modules are internal."""
