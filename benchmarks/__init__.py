"""Measurements of speed, memory and size. See docs/performance.md."""
