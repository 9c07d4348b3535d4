# yaml-language-server: $schema=suite.schema.json
format: 1
description: >
  What `gluonbench check` compares by default: every family, in the shapes of real networks, with batches
  cut so that a step takes milliseconds on one core. Blocks run both imperatively and hybridized.
cases:
  # Where released versions are known to differ: 1.6 against 1.7, and 1.8 against 1.9.
  - name: known-{benchmark}
    tags: known-difference
    parameters: {run_backward: false}
    matrix:
      benchmark, data: [[nn.MaxPool2D, 8x3x256x256], [nn.BatchNorm, 8x3x256x256], [nn.LayerNorm, 32x128x768]]

  - name: "{layer}-{mode}"
    benchmark: nn.Conv2D
    tags: convolution
    parameters: {kernel_size: =(k, k), strides: =(s, s), padding: =(k // 2, k // 2), use_bias: false}
    matrix:
      layer, data, channels, k, s, groups:
        - [resnet-stem, 1x3x224x224, 64, 7, 2, 1]
        - [resnet-3x3, 1x64x56x56, 64, 3, 1, 1]
        - [resnet-bottleneck, 1x256x56x56, 64, 1, 1, 1]
        - [resnet-downsample, 1x128x28x28, 256, 3, 2, 1]
        - [resnext-grouped, 1x256x28x28, 256, 3, 1, 32]
        - [mobilenet-depthwise, 1x128x56x56, 128, 3, 1, 128]
      mode: &both [imperative, hybrid]

  - {name: deeplab-atrous, benchmark: nn.Conv2D, tags: convolution, matrix: &modes {mode: *both},
     parameters: {data: 1x128x33x33, channels: 64, dilation: 2x2, padding: 2x2}}
  - {name: wavenet-conv, benchmark: nn.Conv1D, tags: convolution, matrix: *modes,
     parameters: {data: 4x128x256, channels: 128}}
  - {name: c3d-conv, benchmark: nn.Conv3D, tags: convolution, matrix: *modes,
     parameters: {data: 1x32x8x14x14, channels: 64}}
  - {name: dcgan-upsample, benchmark: nn.Conv2DTranspose, tags: convolution, matrix: *modes,
     parameters: {data: 2x128x16x16, channels: 64, kernel_size: 4x4, strides: 2x2, padding: 1x1}}
  - {name: dcn-conv, benchmark: nd.contrib.DeformableConvolution, tags: convolution,
     parameters: {data: 1x64x14x14}}
  - {name: resnext-int8, benchmark: nn.QuantizedConv2D, tags: convolution}

  - name: "{layer}-{mode}"
    benchmark: nn.Dense
    tags: dense
    matrix:
      layer, data, units:
        - [resnet-classifier, 32x2048, 1000]
        - [bert-projection, 128x768, 768]
        - [bert-one-token, 1x768, 3072]
        - [dlrm-mlp, 256x512, 256]
      mode: *both

  - {name: resnet-maxpool, benchmark: nn.MaxPool2D, tags: pooling, matrix: *modes,
     parameters: {data: 1x64x112x112, pool_size: 3x3, strides: 2x2, padding: 1x1}}
  - name: "{layer}-{mode}"
    tags: pooling
    matrix:
      layer, benchmark, data:
        - [densenet-avgpool, nn.AvgPool2D, 1x128x56x56]
        - [resnet-global-pool, nn.GlobalAvgPool2D, 4x2048x7x7]
        - [textcnn-global-max, nn.GlobalMaxPool1D, 32x100x64]
        - [c3d-maxpool, nn.MaxPool3D, 1x32x8x28x28]
      mode: *both

  - name: "{layer}-{mode}"
    tags: norm
    matrix:
      layer, benchmark, data:
        - [resnet-batchnorm-early, nn.BatchNorm, 2x64x56x56]
        - [resnet-batchnorm-late, nn.BatchNorm, 8x512x7x7]
        - [bert-layernorm, nn.LayerNorm, 1x128x768]
        - [cyclegan-instancenorm, nn.InstanceNorm, 1x64x64x64]
        - [maskrcnn-groupnorm, nn.GroupNorm, 1x256x14x14]
      mode: *both

  - name: "{layer}-{mode}"
    tags: activation
    matrix:
      layer, benchmark, data:
        - [resnet-relu, nn.Activation, 2x256x56x56]
        - [yolo-leaky-relu, nn.LeakyReLU, 1x128x52x52]
        - [arcface-prelu, nn.PReLU, 1x128x28x28]
        - [efficientnet-swish, nn.Swish, 1x144x28x28]
        - [bert-gelu, nn.GELU, 1x64x3072]
      mode: *both

  - name: "{layer}-{mode}"
    tags: layer
    matrix:
      layer, benchmark, data:
        - [bert-dropout, nn.Dropout, 2x128x768]
        - [ptb-embedding, nn.Embedding, 35x20]
        - [vgg-flatten, nn.Flatten, 32x512x7x7]
        - [cyclegan-reflection, nn.ReflectionPad2D, 1x64x64x64]
        - [espcn-pixel-shuffle, nn.PixelShuffle2D, 1x64x48x48]
        - [mlp, nn.HybridSequential, 32x512]
      mode: *both

  - name: "ptb-{benchmark}-{mode}"
    tags: recurrent
    parameters: {hidden_size: 200}
    matrix:
      benchmark, data:
        - [rnn.LSTM, 35x4x200]
        - [rnn.GRU, 35x4x200]
        - [rnn.RNN, 35x4x200]
        - [rnn.LSTMCell, 20x200]
        - [rnn.GRUCell, 20x200]
      mode: *both
  - {name: tagger-bilstm, benchmark: rnn.LSTM, tags: recurrent, matrix: *modes,
     parameters: {data: 25x8x100, bidirectional: true}}
  - {name: nowcasting-convlstm, benchmark: rnn.Conv2DLSTMCell, tags: recurrent, matrix: *modes,
     parameters: {data: 1x32x16x16}}

  - name: "{layer}-{mode}"
    tags: loss
    matrix:
      layer, benchmark, pred:
        - [imagenet-cross-entropy, loss.SoftmaxCrossEntropyLoss, 128x1000]
        - [multilabel-cross-entropy, loss.SigmoidBinaryCrossEntropyLoss, 64x1000]
        - [ssd-box-huber, loss.HuberLoss, 2x8732x4]
        - [distillation-kl, loss.KLDivLoss, 128x1000]
        - [ocr-ctc, loss.CTCLoss, 8x80x37]
        - [facenet-triplet, loss.TripletLoss, 256x128]
      mode: *both

  # Operators. A graph of one operator runs the same kernel, so only the commonest are hybridized too.
  - name: "{layer}-{mode}"
    tags: product
    matrix:
      layer, benchmark, lhs, rhs:
        - [bert-attention-scores, nd.batch_dot, 12x128x64, 12x64x128]
        - [bert-matmul, nd.dot, 128x768, 768x768]
      mode: *both
  - {name: bert-interleaved-scores, benchmark: nd.contrib.interleaved_matmul_selfatt_qk, tags: product,
     parameters: {queries_keys_values: 128x1x2304}}
  - name: "{layer}-{mode}"
    tags: softmax
    matrix:
      layer, benchmark, data:
        - [bert-attention-softmax, nd.softmax, 12x128x128]
        - [ptb-log-softmax, nd.log_softmax, 20x10000]
      mode: *both
  - name: "{layer}-{mode}"
    tags: binary
    matrix:
      layer, benchmark, lhs, rhs:
        - [resnet-shortcut, nd.elemwise_add, 1x256x56x56, 1x256x56x56]
        - [bert-bias, nd.broadcast_add, 2x128x768, 1x1x768]
        - [senet-scale, nd.broadcast_mul, 1x256x28x28, 1x256x1x1]
      mode: *both
  - name: resnet-{benchmark}
    tags: binary
    parameters: {lhs: 1x256x28x28}
    matrix: {benchmark: [nd.broadcast_div, nd.broadcast_greater]}
  - name: bert-{benchmark}
    tags: elementwise
    parameters: {data: 2x128x768}
    matrix:
      benchmark: [nd.exp, nd.log, nd.sqrt, nd.tanh, nd.sigmoid, nd.erf, nd.clip, nd.mul_scalar, nd.power_scalar,
                  nd.cast]
  - {name: gradient-accumulation, benchmark: nd.iadd, tags: elementwise,
     parameters: {this: 768x3072, other: 768x3072}}
  - name: "{benchmark}-{data}"
    tags: reduction
    matrix:
      benchmark, data, axis:
        - [nd.sum, 2x128x768, -1]
        - [nd.sum, 256x768, 0]
        - [nd.mean, 2x2048x7x7, [2, 3]]
        - [nd.max, 12x128x128, -1]
        - [nd.norm, 256x512, -1]
        - [nd.argmax, 256x1000, -1]
  - name: imagenet-{benchmark}
    tags: sorting
    parameters: {data: 64x1000}
    matrix: {benchmark: [nd.topk, nd.sort, nd.argsort]}
  - name: "{layer}"
    benchmark: nd.transpose
    tags: shape
    matrix:
      layer, data, axes:
        - [bert-split-heads, 2x128x12x64, [0, 2, 1, 3]]
        - [images-to-channels-first, 2x224x224x3, [0, 3, 1, 2]]
  - name: "{layer}"
    tags: shape
    matrix:
      layer, benchmark, data:
        - [densenet-concat, nd.concat, 2x128x28x28]
        - [lstm-split-gates, nd.split, 128x2600]
        - [bert-slice, nd.slice_axis, 2x128x768]
        - [resnet-pad, nd.pad, 1x64x56x56]
        - [beam-tile, nd.tile, 128x512]
  - {name: bert-take, benchmark: nd.take, tags: indexing, parameters: {a: 512x768, indices: 2x128}}
  - {name: imagenet-pick, benchmark: nd.pick, tags: indexing, parameters: {data: 256x1000}}
  - {name: imagenet-one-hot, benchmark: nd.one_hot, tags: indexing, parameters: {indices: [256]}}
  - {name: bert-gather, benchmark: nd.gather_nd, tags: indexing, parameters: {data: 8x128x768}}
  - {name: attention-where, benchmark: nd.where, tags: indexing, parameters: {condition: 12x128x128}}
  - {name: ptb-sequence-mask, benchmark: nd.SequenceMask, tags: sequence, parameters: {data: 35x20x650}}
  - name: bert-{benchmark}
    tags: optimizer
    parameters: {weight: 768x768}
    matrix: {benchmark: [nd.sgd_mom_update, nd.adam_update, nd.lamb_update_phase1, nd.multi_sgd_update]}
  - name: "{benchmark}"
    tags: creation
    parameters: {shape: 128x768}
    matrix: {benchmark: [nd.random.normal, nd.random.uniform, nd.ones]}
  - name: gaussian-process-{benchmark}
    tags: linalg
    parameters: {A: 4x128x128}
    matrix: {benchmark: [nd.linalg.gemm2, nd.linalg.potrf, nd.linalg.trsm]}
  - {name: ctr-sparse-dot, benchmark: nd.sparse.dot, tags: sparse, parameters: {lhs: 256x4096}}
  - {name: maskrcnn-roi-align, benchmark: nd.contrib.ROIAlign, tags: vision, parameters: {rois: 8x5}}
  - {name: ssd-nms, benchmark: nd.contrib.box_nms, tags: vision, parameters: {data: 1x1000x6}}
  - {name: deeplab-resize, benchmark: nd.contrib.BilinearResize2D, tags: vision, parameters: {data: 1x21x64x64}}
  - {name: fpn-upsample, benchmark: nd.UpSampling, tags: vision, parameters: {data: 1x256x14x14}}
  - {name: image-to-numpy, benchmark: nd.asnumpy, tags: copy, parameters: {data: 8x3x224x224}}
  - {name: custom-operator, benchmark: nd.Custom, tags: copy, parameters: {data: 128x768}}

  - {name: resnet20-sgd, benchmark: optimizer.SGD, tags: python,
     parameters: {weight: 128x32x3x3, num_weights: 4, learning_rate: 0.1, momentum: 0.9, wd: 0.0001}}
  - name: "{layer}"
    tags: python
    parameters: {num_weights: 2}
    matrix:
      layer, benchmark, weight:
        - [transformer-adam, optimizer.Adam, 512x256]
        - [tinybert-lamb, optimizer.LAMB, 256x128]
        - [dqn-rmsprop, optimizer.RMSProp, 128x64x3x3]
  - {name: transformer-checkpoint, benchmark: checkpoint.save_parameters, tags: python, parameters: {weight: 256x256}}
  - {name: cifar-loader, benchmark: data.DataLoader, tags: python,
     parameters: {data: 64x32x32x3, shuffle: true, to_tensor: true}}
  - {name: imagenet-preprocess, benchmark: transforms.Compose, tags: python}
  - {name: imagenet-resize, benchmark: transforms.Resize, tags: python,
     parameters: {data: 375x500x3, size: 256, keep_ratio: true}}

  # So small that the time is MXNet's own cost of a call.
  - name: overhead-{benchmark}-{mode}
    tags: overhead
    parameters: {data: 1x16}
    matrix: {benchmark: [nd.relu, nn.Dense], mode: [imperative, hybrid, static]}

  # The whole catalog, at its smoke size, for its values and its memory.
  - {benchmark: "*", timed: false, tags: catalog}
