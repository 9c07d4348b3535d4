"""Measures two sides in turns, in as many pairs of workers as their verdicts need."""
