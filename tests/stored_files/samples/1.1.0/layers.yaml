format: 1
name: tiny
description: tiny as a whole and layer by layer, written by `gluonbench model`.
defaults:
  mode: hybrid
  parameters:
    symbol_file: layers.graph.json
    inputs:
      data: [2, 8]
cases:
- {name: whole model, benchmark: graph.Model, primary: true}
- name: relu0
  benchmark: graph.Layer
  op: relu
  count: 1
  parameters: {layer: relu0, repeats: 15}
  provenance:
    input_shapes:
    - [2, 8]
    weight_shapes: []
    attributes: {}
