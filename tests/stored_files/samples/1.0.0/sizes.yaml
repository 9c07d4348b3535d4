format: 1
defaults:
  benchmark: nn.Dense
cases:
  - name: fc-{units}
    matrix:
      units: [2, 3, 4, 5]
    parameters: {data: 2x8}
    tags: small
