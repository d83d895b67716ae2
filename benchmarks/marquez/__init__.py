"""Marquez beside us: build it from a copy of its source, compare answers, drive its UI, time both."""
