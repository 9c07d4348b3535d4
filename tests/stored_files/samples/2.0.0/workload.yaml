format: 1
name: train.py
description: The graphs that one step of train.py runs. They take 90% of forward and backward.
cases:
- name: net
  op: HybridSequential
  count: 1
  mode: hybrid
  benchmark: graph.Model
  parameters:
    symbol_file: workload.1.graph.json
    inputs:
      input0:
        shape: [2, 4]
        dtype: float32
        distribution: randint
        low: 1
        high: 2
    run_backward: true
