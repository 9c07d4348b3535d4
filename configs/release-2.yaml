# yaml-language-server: $schema=suite.schema.json
format: 1
description: >
  A release check for the line of MXNet 2: the mx.np and npx functions that its users call, and the commonest
  blocks, in the shapes of real networks. Batches are cut so that a step takes milliseconds on one core.
cases:
  - name: "{layer}-{mode}"
    benchmark: npx.convolution
    tags: convolution
    parameters: {no_bias: true, pad: =kernel // 2}
    matrix:
      layer, data, num_filter, kernel, stride, num_group:
        - [resnet-stem, 1x3x224x224, 64, 7, 2, 1]
        - [resnet-3x3, 1x64x56x56, 64, 3, 1, 1]
        - [resnet-bottleneck, 1x256x56x56, 64, 1, 1, 1]
        - [mobilenet-depthwise, 1x128x56x56, 128, 3, 1, 128]
      mode: &both [imperative, hybrid]
  - {name: dcgan-upsample, benchmark: npx.deconvolution, tags: convolution, parameters: {data: 2x128x16x16}}
  - {name: dcn-conv, benchmark: npx.deformable_convolution, tags: convolution, parameters: {data: 1x64x14x14}}

  - name: "{layer}-{mode}"
    benchmark: npx.fully_connected
    tags: dense
    matrix:
      layer, data, num_hidden: [[resnet-classifier, 32x2048, 1000], [bert-projection, 128x768, 768]]
      mode: *both

  - name: "{layer}-{mode}"
    tags: layer
    matrix:
      layer, benchmark, data:
        - [resnet-maxpool, npx.pooling, 1x64x112x112]
        - [resnet-batchnorm, npx.batch_norm, 2x64x56x56]
        - [bert-layernorm, npx.layer_norm, 1x128x768]
        - [maskrcnn-groupnorm, npx.group_norm, 1x256x14x14]
        - [resnet-relu, npx.activation, 2x256x56x56]
        - [yolo-leaky-relu, npx.leaky_relu, 1x128x52x52]
        - [bert-dropout, npx.dropout, 2x128x768]
        - [ptb-embedding, npx.embedding, 35x20]
        - [ptb-lstm, npx.rnn, 35x4x200]
        - [bert-attention-softmax, npx.softmax, 12x128x128]
        - [bert-masked-softmax, npx.masked_softmax, 12x128x128]
        - [ptb-log-softmax, npx.log_softmax, 20x10000]
      mode: *both

  - name: "{layer}-{mode}"
    tags: arithmetic
    matrix:
      layer, benchmark, lhs, rhs:
        - [bert-attention-scores, np.matmul, 12x128x64, 12x64x128]
        - [bert-batch-dot, npx.batch_dot, 12x128x64, 12x64x128]
        - [bert-dot, np.dot, 128x768, 768x768]
        - [bert-einsum, np.einsum, 128x768, 768x768]
        - [resnet-shortcut, np.add, 1x256x56x56, 1x256x56x56]
        - [bert-bias, np.add, 2x128x768, 1x1x768]
        - [senet-scale, np.multiply, 1x256x28x28, 1x256x1x1]
        - [bert-normalize, np.divide, 2x128x768, 2x128x1]
      mode: *both
  - {name: bert-interleaved-scores, benchmark: npx.interleaved_matmul_selfatt_qk, tags: arithmetic,
     parameters: {queries_keys_values: 128x1x2304}}

  - name: bert-{benchmark}
    tags: elementwise
    parameters: {data: 2x128x768}
    matrix: {benchmark: [np.exp, np.log, np.sqrt, np.tanh, np.square, np.clip, npx.sigmoid, npx.erf, npx.cast]}
  - name: bert-{benchmark}
    tags: reduction
    parameters: {data: 256x768}
    matrix: {benchmark: [np.sum, np.mean, np.max, np.var, np.argmax, np.linalg.norm]}
  - name: imagenet-{benchmark}
    tags: sorting
    parameters: {data: 64x1000}
    matrix: {benchmark: [npx.topk, np.sort, np.argsort, npx.pick]}
  - {name: bert-split-heads, benchmark: np.transpose, tags: shape, parameters: {data: 2x128x12x64, axes: [0, 2, 1, 3]}}
  - name: "{layer}"
    tags: shape
    matrix:
      layer, benchmark, data:
        - [densenet-concat, np.concatenate, 2x128x28x28]
        - [lstm-split-gates, np.split, 128x2600]
        - [rnn-stack-steps, np.stack, 128x650]
        - [beam-tile, np.tile, 128x512]
        - [causal-mask, np.tril, 512x512]
  - {name: bert-take, benchmark: np.take, tags: indexing, parameters: {a: 512x768, indices: 2x128}}
  - {name: attention-where, benchmark: np.where, tags: indexing, parameters: {condition: 12x128x128}}
  - {name: imagenet-one-hot, benchmark: npx.one_hot, tags: indexing, parameters: {indices: [256]}}
  - {name: ptb-sequence-mask, benchmark: npx.sequence_mask, tags: indexing, parameters: {data: 35x20x650}}
  - name: "{benchmark}"
    tags: creation
    parameters: {size: 128x768}
    matrix: {benchmark: [np.random.normal, np.random.uniform]}
  - name: gaussian-process-{benchmark}
    tags: linalg
    parameters: {A: 4x128x128}
    matrix: {benchmark: [np.linalg.cholesky, np.linalg.solve, np.linalg.inv]}
  - {name: ssd-nms, benchmark: npx.box_nms, tags: vision, parameters: {data: 1x1000x6}}

  # Gluon's own Python is in these.
  - name: "{layer}-{mode}"
    tags: block
    matrix:
      layer, benchmark, data:
        - [block-conv, nn.Conv2D, 1x64x56x56]
        - [block-mlp, nn.HybridSequential, 32x512]
        - [block-lstm, rnn.LSTM, 35x4x200]
      mode: *both
  - name: "{layer}-{mode}"
    tags: loss
    matrix:
      layer, benchmark, pred:
        - [imagenet-cross-entropy, loss.SoftmaxCrossEntropyLoss, 128x1000]
        - [ssd-box-huber, loss.HuberLoss, 2x8732x4]
      mode: *both
  - name: overhead-{benchmark}-{mode}
    tags: overhead
    parameters: {data: 1x16}
    matrix: {benchmark: [np.exp, npx.relu], mode: [imperative, hybrid, static]}

  - {name: resnet20-sgd, benchmark: optimizer.SGD, tags: python,
     parameters: {weight: 128x32x3x3, num_weights: 4, learning_rate: 0.1, momentum: 0.9, wd: 0.0001}}
  - {name: transformer-adam, benchmark: optimizer.Adam, tags: python, parameters: {weight: 512x256, num_weights: 2}}
  - {name: cifar-loader, benchmark: data.DataLoader, tags: python,
     parameters: {data: 64x32x32x3, shuffle: true, to_tensor: true}}
  - {name: imagenet-preprocess, benchmark: transforms.Compose, tags: python}

  # The whole catalog, at its smoke size, for its values and its memory.
  - {benchmark: "*", timed: false, tags: catalog}
