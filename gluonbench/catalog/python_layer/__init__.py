"""The parts of Gluon that are written in Python and are no layer, loss or cell."""
