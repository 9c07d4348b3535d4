"""Measures cases on one side."""
