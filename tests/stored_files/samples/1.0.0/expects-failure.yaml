format: 1
cases:
  - name: should-fail
    benchmark: nn.Dense
    parameters: {data: 2x8, units: 2}
    expect: {failure: true}
