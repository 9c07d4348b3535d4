"""Reads a file that a person wrote into checked data, and collects all that is wrong with it."""
