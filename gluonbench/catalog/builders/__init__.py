"""Turns a row into a benchmark class. There is one module for each of MXNet's three interfaces."""
