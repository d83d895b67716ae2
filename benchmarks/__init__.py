"""Measurements of speed, memory and size. See docs/reference/performance.md."""
