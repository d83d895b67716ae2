"""One module for each view: read the address, ask `queries`, fill a template."""
