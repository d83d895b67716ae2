"""Pure logic, with no I/O: decode, validate, identify, merge and split events."""
