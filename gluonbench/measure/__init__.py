"""Starts workers, and measures cases in them."""
