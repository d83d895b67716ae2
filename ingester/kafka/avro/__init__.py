"""Avro, for sites that want it: events in, stream records out, and the schema registry."""
