"""Finds, builds and diagnoses an MXNet, and describes the machine under it."""
