"""All that runs in the process beside MXNet. It needs only Python 3.7, NumPy and MXNet."""
