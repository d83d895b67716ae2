"""Keeps the catalog true to a site's annotations, as they or the names that they match change."""
