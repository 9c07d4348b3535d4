"""Runs a user's script as it is, and watches its steps."""
