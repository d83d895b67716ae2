"""Events, runs and names, and how they merge. No I/O."""
