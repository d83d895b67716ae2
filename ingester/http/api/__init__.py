"""The JSON APIs under `/api`."""
