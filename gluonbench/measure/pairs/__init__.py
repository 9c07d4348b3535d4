"""Measures two sides in turns, and judges what was observed."""
