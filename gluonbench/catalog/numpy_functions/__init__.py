"""The functions of `mx.np` and `npx`, the interface of MXNet 2, by family."""
