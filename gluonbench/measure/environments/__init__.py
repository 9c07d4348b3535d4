"""Finding, building and diagnosing an MXNet, and the machine under it."""
