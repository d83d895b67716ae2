"""Logs, metrics, and the errors that people see."""
