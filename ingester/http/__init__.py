"""The HTTP servers, and what they share."""
