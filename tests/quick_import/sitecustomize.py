"""Shortens `import mxnet` in the processes that the tests start, which would take most of their time.

Each import writes and compiles a Python function for every operator. Here the first one saves that code, and
the others load it. The library and the functions stay MXNet's own. Other installations are left alone.
"""

import atexit
import importlib
import marshal
import os
import sys
import types

PACKAGE = os.environ.get("GLUONBENCH_TEST_MXNET")
SAVED = os.environ.get("GLUONBENCH_TEST_OPERATORS")


def load_or_collect():
    if os.path.exists(SAVED):
        with open(SAVED, "rb") as file:
            return marshal.loads(file.read())
    compiled = {}

    @atexit.register
    def save():
        with open(SAVED, "wb") as file:
            marshal.dump(compiled, file)

    return compiled


def reuse_code(namespace, kind, compiled):
    """Wraps the code generator of mxnet.ndarray or mxnet.symbol."""
    generator = f"_generate_{kind}_function_code"
    generate = namespace[generator]
    handles = namespace["_handles"] = {}  # the generated code holds these addresses, which change

    def generate_once(handle, operator, function):
        handles[operator] = handle.value
        key = kind, operator, function
        if key not in compiled:
            source, doc = generate(handle, operator, function)
            source = source.replace(str(handle.value), f"_handles[{operator!r}]")
            compiled[key] = compile(source, "<string>", "exec"), doc
        return compiled[key]

    namespace[generator] = generate_once


def importing_on_use(name):
    def attribute(wanted):
        if wanted.startswith("__"):
            raise AttributeError(wanted)
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(importlib.import_module(name), wanted)

    stand_in = types.ModuleType(name)
    stand_in.__getattr__ = attribute
    return stand_in


def patch(base):
    register, compiled = base._init_op_module, load_or_collect()

    def register_quickly(root, kind, make_function):
        reuse_code(make_function.__globals__, kind, compiled)
        register(root, kind, make_function)

    base._init_op_module = register_quickly
    sys.modules.setdefault("requests", importing_on_use("requests"))  # MXNet only downloads with it
    # Python's own distutils serves MXNet as well as that of setuptools, and loads faster.
    if sys.version_info < (3, 12) and "_distutils_hack" in sys.modules:
        sys.modules["_distutils_hack"].remove_shim()


class ImportWatcher:
    is_patched = False

    def find_spec(self, name, path=None, target=None):
        if name == "mxnet.ndarray" and list(path) == [PACKAGE]:
            patch(sys.modules["mxnet.base"])
            self.is_patched = True
        # MXNet does without SciPy, as in the environments that gluonbench builds.
        if name == "scipy" and self.is_patched and sys.modules["mxnet"].__spec__._initializing:
            raise ImportError(name)


if PACKAGE:
    sys.meta_path.insert(0, ImportWatcher())
