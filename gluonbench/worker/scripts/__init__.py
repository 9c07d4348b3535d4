"""Writes a prepared case out as plain MXNet code."""
