"""Untimed steps whose values are checked, against a reference or against another side."""
