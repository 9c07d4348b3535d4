"""Reads a suite: each format becomes a list of entries, and each entry is expanded into cases."""
