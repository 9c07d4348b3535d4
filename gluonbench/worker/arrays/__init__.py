"""Seeded inputs and weights."""
