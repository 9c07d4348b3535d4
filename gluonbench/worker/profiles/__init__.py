"""Looks into a prepared case, outside any timed sample."""
