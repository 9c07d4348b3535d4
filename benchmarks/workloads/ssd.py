"""Trains SSD on MobileNet with GluonCV, on synthetic images."""

import gluoncv
import mxnet as mx
import numpy as np
import step_clock
from gluoncv.data.batchify import Stack, Tuple
from gluoncv.data.transforms.presets.ssd import SSDDefaultTrainTransform

SIDE, BATCH, STEPS = 300, 4, 64

net = gluoncv.model_zoo.get_model("ssd_300_mobilenet0.25_voc", pretrained_base=False)
net.initialize()
with mx.autograd.train_mode():
    _, _, anchors = net(mx.nd.zeros((1, 3, SIDE, SIDE)))
net.hybridize(static_alloc=True, static_shape=True)

boxes = np.array([[40, 30, 220, 260, 3], [150, 100, 330, 300, 7]], "float32")
images = [mx.nd.array(np.random.randint(0, 255, (360, 400, 3)), dtype="uint8") for _ in range(BATCH * STEPS)]
dataset = mx.gluon.data.SimpleDataset([(image, boxes) for image in images])
dataset = dataset.transform(SSDDefaultTrainTransform(SIDE, SIDE, anchors))
loader = mx.gluon.data.DataLoader(dataset, BATCH, batchify_fn=Tuple(Stack(), Stack(), Stack()))

multibox_loss = gluoncv.loss.SSDMultiBoxLoss()
trainer = mx.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1e-4, "momentum": 0.9})
metric = mx.metric.Loss()
for batch in loader:
    data, class_targets, box_targets = (array.as_in_context(mx.cpu()) for array in batch)
    with mx.autograd.record():
        classes, offsets, _ = net(data)
        losses, _, _ = multibox_loss([classes], [offsets], [class_targets], [box_targets])
        mx.autograd.backward(losses)
    trainer.step(1)
    metric.update(0, losses)
    step_clock.tick()
step_clock.report()
