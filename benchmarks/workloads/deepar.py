"""Trains DeepAR with GluonTS, on synthetic series."""

import numpy as np
import step_clock
from gluonts.dataset.common import ListDataset
from gluonts.mx import DeepAREstimator, Trainer
from gluonts.mx.trainer.callback import Callback


class Clock(Callback):
    def on_train_batch_end(self, training_network):
        step_clock.tick()
        return True


days = np.arange(400)
series = [{"start": "2021-03-01", "target": 5 + np.cos(days / 7) + np.random.rand(400)} for _ in range(8)]
trainer = Trainer(epochs=1, num_batches_per_epoch=64, callbacks=[Clock()])
estimator = DeepAREstimator(freq="D", prediction_length=7, context_length=14, batch_size=16, trainer=trainer)
estimator.train(ListDataset(series, freq="D"))
step_clock.report()
