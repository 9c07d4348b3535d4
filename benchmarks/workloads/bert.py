"""Fine-tunes BERT base with GluonNLP, on synthetic sentences and from random weights."""

import gluonnlp as nlp
import mxnet as mx
import numpy as np
import step_clock

BATCH, LENGTH, STEPS = 2, 32, 18

vocabulary = nlp.vocab.BERTVocab(nlp.data.count_tokens([f"word{number}" for number in range(30000)]))
bert, _ = nlp.model.get_model(
    "bert_12_768_12",
    dataset_name=None,
    vocab=vocabulary,
    pretrained=False,
    use_decoder=False,
    use_classifier=False,
)
net = nlp.model.BERTClassifier(bert, num_classes=2, dropout=0.1)
net.initialize(mx.init.Normal(0.02))
net.hybridize(static_alloc=True)
loss_function = mx.gluon.loss.SoftmaxCELoss()
loss_function.hybridize(static_alloc=True)

count = BATCH * STEPS
sentences = mx.gluon.data.ArrayDataset(
    np.random.randint(5, 30000, (count, LENGTH)).astype("int32"),
    np.zeros((count, LENGTH), "int32"),
    np.random.randint(LENGTH // 2, LENGTH, count).astype("float32"),
    np.random.randint(0, 2, count).astype("int32"),
)
trainer = mx.gluon.Trainer(net.collect_params(), "bertadam", {"learning_rate": 1e-5}, update_on_kvstore=False)
for tokens, segments, lengths, labels in mx.gluon.data.DataLoader(sentences, BATCH):
    with mx.autograd.record():
        loss = loss_function(net(tokens, segments, lengths), labels).mean()
    loss.backward()
    trainer.allreduce_grads()
    trainer.update(1)
    loss.asscalar()
    step_clock.tick()
step_clock.report()
