"""Real servers on this machine, with no Docker and no root: for the demo, tests and development."""
