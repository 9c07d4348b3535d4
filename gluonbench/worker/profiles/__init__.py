"""Profiles a prepared case, outside any timed sample."""
