"""The faults. Each strikes while work is in flight, fails unless it took effect, and says what it saw."""
