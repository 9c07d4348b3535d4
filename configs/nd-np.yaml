# yaml-language-server: $schema=suite.schema.json
format: 1
description: >
  The common operators in both of MXNet's interfaces. `check` holds each mx.np or npx function against its
  nd operator, values included, and `run` gives a row to each.
cases:
  - name: "{title}"
    tags: elementwise
    candidate: =other
    parameters: {data: 2x128x768}
    matrix:
      title, benchmark, other:
        - [exp, nd.exp, np.exp]
        - [log, nd.log, np.log]
        - [sqrt, nd.sqrt, np.sqrt]
        - [tanh, nd.tanh, np.tanh]
        - [abs, nd.abs, np.abs]
        - [square, nd.square, np.square]
        - [clip, nd.clip, np.clip]
        - [relu, nd.relu, npx.relu]
        - [sigmoid, nd.sigmoid, npx.sigmoid]
        - [erf, nd.erf, npx.erf]
  - name: "{title}"
    tags: binary
    candidate: =other
    parameters: {lhs: 1x256x28x28}
    matrix:
      title, benchmark, other:
        - [add, nd.broadcast_add, np.add]
        - [subtract, nd.broadcast_sub, np.subtract]
        - [multiply, nd.broadcast_mul, np.multiply]
        - [divide, nd.broadcast_div, np.divide]
        - [power, nd.broadcast_power, np.power]
        - [maximum, nd.broadcast_maximum, np.maximum]
        - [greater, nd.broadcast_greater, np.greater]
  - name: "{title}"
    tags: reduction
    candidate: =other
    parameters: {data: 256x768}
    matrix:
      title, benchmark, other:
        - [sum, nd.sum, np.sum]
        - [mean, nd.mean, np.mean]
        - [max, nd.max, np.max]
        - [min, nd.min, np.min]
        - [argmax, nd.argmax, np.argmax]
  - name: "{title}"
    tags: shape
    candidate: =other
    parameters: {data: 256x768}
    matrix:
      title, benchmark, other:
        - [transpose, nd.transpose, np.transpose]
        - [tile, nd.tile, np.tile]
        - [flip, nd.flip, np.flip]
        - [expand_dims, nd.expand_dims, np.expand_dims]
  - name: "{title}"
    tags: sorting
    candidate: =other
    parameters: {data: 64x1000}
    matrix:
      title, benchmark, other:
        - [sort, nd.sort, np.sort]
        - [argsort, nd.argsort, np.argsort]
        - [topk, nd.topk, npx.topk]
  - name: "{title}"
    tags: softmax
    candidate: =other
    parameters: {data: 128x1000}
    matrix:
      title, benchmark, other:
        - [softmax, nd.softmax, npx.softmax]
        - [log_softmax, nd.log_softmax, npx.log_softmax]
  - name: "{title}"
    tags: layer
    candidate: =other
    parameters: {data: 1x64x28x28}
    matrix:
      title, benchmark, other:
        - [convolution, nd.Convolution, npx.convolution]
        - [pooling, nd.Pooling, npx.pooling]
        - [batch_norm, nd.BatchNorm, npx.batch_norm]
        - [activation, nd.Activation, npx.activation]
  - {name: dot, benchmark: nd.dot, candidate: np.dot, tags: product, parameters: {lhs: 128x768, rhs: 768x768}}
  - {name: matmul, benchmark: nd.batch_dot, candidate: np.matmul, tags: product,
     parameters: {lhs: 12x128x64, rhs: 12x64x128}}
  - {name: take, benchmark: nd.take, candidate: np.take, tags: indexing, parameters: {a: 512x768, indices: 2x128}}
  - {name: where, benchmark: nd.where, candidate: np.where, tags: indexing, parameters: {condition: 12x128x128}}
  - {name: cumsum, benchmark: nd.cumsum, candidate: np.cumsum, tags: reduction, parameters: {a: 256x768}}
  - {name: fully_connected, benchmark: nd.FullyConnected, candidate: npx.fully_connected, tags: layer,
     parameters: {data: 128x768, num_hidden: 768}}
  - {name: layer_norm, benchmark: nd.LayerNorm, candidate: npx.layer_norm, tags: layer, parameters: {data: 1x128x768}}
  - {name: embedding, benchmark: nd.Embedding, candidate: npx.embedding, tags: layer, parameters: {data: 35x20}}
