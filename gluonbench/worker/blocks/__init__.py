"""Finds out which blocks a step calls on which inputs, and times or exports each of those calls alone."""
