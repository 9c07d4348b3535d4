"""Exported networks: reading them, filling them with values, converting them, and running their parts."""
