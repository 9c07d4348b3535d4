"""Reads a network, and makes cases of its whole and its layers."""
