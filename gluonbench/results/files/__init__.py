"""The journal and result files: saving, resuming and joining."""
