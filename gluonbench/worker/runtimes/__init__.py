"""The runtimes themselves: importing MXNet, its versions and its errors, CUDA, and ONNX Runtime."""
