"""`mx.np` and `npx`, the interface of MXNet 2. rows.py explains their tables."""
