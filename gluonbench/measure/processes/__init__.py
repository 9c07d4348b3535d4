"""Starts workers, sends them requests, and ends them."""
