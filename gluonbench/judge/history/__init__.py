"""Finds out when saved results got slower."""
