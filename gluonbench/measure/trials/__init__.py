"""Tries settings that may make a case faster."""
