"""Scripts in plain MXNet, and bug reports to go with them."""
