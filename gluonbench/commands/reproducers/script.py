"""Composes one script from the statements of one or two sides. Users' text enters it only as literals."""

from __future__ import annotations

import difflib
import itertools
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from packaging.version import Version

from gluonbench.measure.session import POISONS
from gluonbench.results.comparison import FIRST_CALL, MEMORY, VALUES
from gluonbench.results.samples import NEW_SHAPES, NEW_THREADS
from gluonbench.worker.runtimes.importing import CUDA_LIBRARIES

SLOW_CALLS, FILLED_MEMORY = "slow calls", "filled memory"
_BESIDE = "def beside(name):\n    return os.path.join(os.path.dirname(os.path.abspath(__file__)), name)"
_OLD_NAMES = "vars(np).update(bool=bool, int=int, float=float, object=object)  # which MXNet still uses"
_LIBRARY_LINES = "\n".join(f"    {each!r}," for each in CUDA_LIBRARIES)
_CUDA_WHEELS = f"""\
site = glob.escape(os.path.dirname(os.path.dirname(importlib.util.find_spec('mxnet').origin)))
for pattern in (  # the loader does not look in NVIDIA's wheels
{_LIBRARY_LINES}
):
    for path in sorted(glob.glob(os.path.join(site, 'nvidia', pattern)), reverse=True):
        ctypes.CDLL(path, ctypes.RTLD_GLOBAL)"""
_SHOW_VALUES = """\
for name, each in found.items():
    numbers = each.asnumpy().astype('float64').ravel()
    print('%s: %s %s %s, %d NaN, %d infinite' % (
        name, each.stype, np.dtype(each.dtype), each.shape, np.isnan(numbers).sum(), np.isinf(numbers).sum()))
    finite = np.where(np.isfinite(numbers), numbers, 0) / max(numbers.size, 1)
    size, checksum = np.abs(finite).sum(), finite.dot(np.cos(np.arange(finite.size)))
    first = ' '.join('%.6g' % number for number in numbers[:4])
    print('  mean magnitude %.6g, checksum %.6g, begins %s' % (size, checksum, first))"""
_PATTERN = (
    f"ctypes.CDLL(None).mallopt(-6, {POISONS[0]:#x})  # M_PERTURB: glibc fills new memory with a pattern"
)
_SETTLE = (
    "np.empty(2**25 - 2**16, 'uint8')  # once glibc has freed a block this large, it reuses smaller ones"
)
_TIME = """\
steps, until = [], time.perf_counter() + 1
while len(steps) < 30 or time.perf_counter() < until:
    steps.append(step()[1])
warm = steps[len(steps) // 3:]
for phase in steps[0]:
    print('%s %.4f ms' % (phase, 1000 * np.median([each[phase] for each in warm])))"""
_GROWTH = """\
def show_growth(call, count, words):
    sizes = []
    for _ in range(3):  # a cache may fill in the first rounds
        for _ in range(count):
            call()
        mx.nd.waitall()
        with open('/proc/self/statm') as pages:
            sizes.append(int(pages.read().split()[1]) * resource.getpagesize() / 1024)
    print('growth for each call %s: %.1f KiB' % (words, (sizes[-1] - sizes[-2]) / count))

show_growth(step, len(steps), 'as it is')"""
_NEW_SHAPES = """\
def longer():
    inputs = {name: each for name, each in globals().items() if isinstance(each, mx.nd.NDArray) and each.ndim}
    length = len(next(iter(inputs.values())))
    names = [name for name in inputs if len(inputs[name]) == length]
    for growing in (names, names[:1]):  # the others may be weights
        globals().update(inputs)
        for name in growing:
            globals()[name] = array(np.resize(inputs[name].asnumpy(), (length + 1,) + inputs[name].shape[1:]))
        try:
            return [each.wait_to_read() for each in forward()]
        except Exception:
            if len(growing) == 1:
                raise

show_growth(longer, 30, 'on a new shape')"""
_NEW_THREADS = """\
def from_new_thread(mode=(mx.is_np_shape(), mx.is_np_array())):
    thread = threading.Thread(target=lambda: (mx.util.set_np(*mode), mx.nd.random.uniform(ctx=ctx), step()))
    thread.start()
    thread.join()

show_growth(from_new_thread, 10, 'from a new thread')"""
_ALSO = {
    FIRST_CALL: "print('the first step takes %.4f ms' % (1000 * sum(steps[0].values())))",
    SLOW_CALLS: "print('the mean step takes %.4f ms' % (1000 * np.mean([sum(s.values()) for s in warm])))",
    MEMORY: "print('peak memory, in KiB on Linux:', resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    f"\n\n{_GROWTH}",
    NEW_THREADS: _NEW_THREADS,
    NEW_SHAPES: _NEW_SHAPES,  # last, since it replaces the inputs
}


def composed(
    title: str,
    sides: Sequence[Sequence[str]],
    is_baseline: str,
    variables: Mapping[str, str],
    shows: Collection[str],
    environments: Sequence[Mapping[str, Any]],
    remark: str = "",
) -> str:
    """Returns the script's source.

    `is_baseline` is an expression that tells the sides apart. `shows` is what it prints beside the times,
    or with VALUES in their place. `remark` becomes a comment.
    """
    body = [*_merged(sides[0], sides[-1]), f"print('MXNet', mx.__version__, 'on', ctx, 'runs', {title!a})"]
    if VALUES in shows:
        head, body = [_PATTERN] if FILLED_MEMORY in shows else [], [*body, _SHOW_VALUES]
    else:
        head, body = [_SETTLE], [*body, _TIME, *(_ALSO[name] for name in _ALSO if name in shows)]
    if any(each.startswith(("if IS_BASELINE:", "if not IS_BASELINE:")) for each in body):
        head.append(f"IS_BASELINE = {is_baseline}")
    if any("beside(" in each for each in body):
        head.append(_BESIDE)
    before = [f"os.environ.setdefault({name!a}, {value!a})" for name, value in variables.items()]
    if any(Version(each["numpy"]) >= Version("1.24") for each in environments):
        before.append(_OLD_NAMES)
    if any("CUDA" in each["features"] for each in environments):
        before.append(_CUDA_WHEELS)
    code = "\n".join([*before, *head, *body])
    modules = [
        name
        for name in (
            "ctypes",
            "glob",
            "importlib.util",
            "operator",
            "os",
            "resource",
            "sys",
            "threading",
            "time",
        )
        if re.search(rf"\b{name}\.\w", code)
    ]
    imports = [
        *(f"import {name}" for name in modules),
        "",
        "import numpy as np",
        *before,
        "import mxnet as mx",
    ]
    printed = "the values of a step" if VALUES in shows else "the median time of a call"
    docstring = f'"""Prints {printed}. It needs only MXNet and NumPy."""'
    if remark:
        comment = textwrap.fill(ascii(remark)[1:-1], 100, initial_indent="# ", subsequent_indent="# ")
        docstring += f"\n\n{comment}"
    return _spaced([docstring, "\n".join(imports), *head, *body])


def _merged(baseline: Sequence[str], candidate: Sequence[str]) -> list[str]:
    """Writes the statements that the sides share once, and the others under a condition."""
    found: list[str] = []
    for kind, start, end, their_start, their_end in difflib.SequenceMatcher(
        None, baseline, candidate
    ).get_opcodes():
        ours, theirs = (
            textwrap.indent("\n".join(each), "    ")
            for each in (baseline[start:end], candidate[their_start:their_end])
        )
        if kind == "equal":
            found += baseline[start:end]
        elif ours:
            found.append(f"if IS_BASELINE:\n{ours}" + (f"\nelse:\n{theirs}" if theirs else ""))
        else:
            found.append(f"if not IS_BASELINE:\n{theirs}")
    return found


def _spaced(statements: Sequence[str]) -> str:
    """Joins the statements, with an empty line around functions and other blocks."""
    text = statements[0]
    for previous, each in itertools.pairwise(statements):
        is_block = any(re.match(r'(class|def|if|for|import|steps,) |[#"]', one) for one in (previous, each))
        text += ("\n\n" if is_block else "\n") + each
    return text + "\n"
