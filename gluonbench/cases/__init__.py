"""Turns a selection, a suite or a model into a Plan."""
