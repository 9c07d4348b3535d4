format: 1
cases:
  - benchmark: nn.Dense
    parameters:
      data: {shape: 2x8}
