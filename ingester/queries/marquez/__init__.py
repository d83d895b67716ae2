"""The reads behind Marquez's API. Each takes a whole page of names or runs, in a few statements."""
