"""Makes a virtual environment with gluonbench, MXNet's real GPU build, and the simulated device.

    python tests/gpu/device/build.py FOLDER

It needs a C compiler and `nm`. Only the driver's two libraries go into FOLDER/driver, for LD_LIBRARY_PATH.
The others lie where NVIDIA's wheels put them, as with `.[gpu]`, because some faults show only so.
"""

import collections
import fnmatch
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ASKED_BY_GLUONBENCH = ["cuInit", "nvmlInitWithFlags", "nvmlInit_v2", "nvmlShutdown"]
IN_WHEELS = {
    "cuda_runtime": "libcudart.so.11.0",
    "cublas": "libcublas.so.11",
    "cufft": "libcufft.so.10",
    "curand": "libcurand.so.10",
    "cudnn": "libcudnn.so.8",
    "cusolver": "libcusolver.so.11",
    "cuda_nvrtc": "libnvrtc.so.11.2",
    "nvtx": "libnvToolsExt.so.1",
    "nccl": "libnccl.so.2",
}
# What a generated function returns, by the first pattern that its name matches.
BODIES = {
    "cudaEvent*": "0",
    "*Create* cuModuleLoad*": "any_create(a)",
    "*SetStream*": "any_set_stream(a, b)",
    "*Set* *Get* *Destroy* *Descriptor": "0",
    "cufftExec*": "any_call(0, __func__)",
    "cublas* cudnn* cusolver* curand*": "any_call(a, __func__)",
    "*": "0",
}
DECLARATIONS = "int any_create(void *), any_set_stream(void *, void *), any_call(void *, const char *);\n"


def run(*words, **options):
    words = list(map(str, words))
    return subprocess.run(words, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def symbols(library, *flags):
    return [line.split()[-1] for line in run("nm", "-D", *flags, library).splitlines()]


def generated(name):
    body = next(
        body
        for patterns, body in BODIES.items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns.split())
    )
    return f"int {name}(void *a, void *b) {{ return {body}; }}\n"


def compile_library(path, source, versions, *more):
    """`versions` has the symbols of each version, without which the loader refuses a library."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w") as script:
        script.writelines(f"{name} {{ {'; '.join(each)}; }};\n" for name, each in versions.items())
        script.flush()
        linking = [f"-Wl,--version-script={script.name}"] if versions else []
        flags = ["-O1", "-Wall", "-shared", "-fPIC", "-pthread", *linking]
        run("cc", *flags, *more, "-xc", "-", "-o", path, input=source)


def build_device(folder):
    [mxnet] = folder.glob("lib/python3*/site-packages/mxnet/libmxnet.so")
    needed = [each for each in symbols(mxnet, "-u") if each.lstrip("_").startswith(("cu", "nv", "nccl"))]
    names, versions = set(ASKED_BY_GLUONBENCH), collections.defaultdict(list)
    for name, _, version in (each.partition("@") for each in needed):
        names.add(name)
        if version:
            versions[version].append(name)

    driver, sources = folder / "driver" / "libcuda.so.1", sorted(HERE.glob("*.c"))
    compile_library(driver, "", {}, *sources)
    missing = sorted(names - set(symbols(driver, "--defined-only")))
    compile_library(driver, DECLARATIONS + "".join(map(generated, missing)), versions, *sources)
    nvml = driver.with_name("libnvidia-ml.so.1")
    nvml.unlink(missing_ok=True)
    nvml.symlink_to(driver.name)
    # These have only their name and version. The loader finds their functions in the driver.
    for wheel, name in IN_WHEELS.items():
        path = mxnet.parent.parent / "nvidia" / wheel / "lib" / name
        compile_library(path, "int placeholder;", {name: ["placeholder"]}, f"-Wl,-soname,{name}")


def main(folder):
    uv = [sys.executable, "-m", "uv", "-q"]
    run(*uv, "venv", "--allow-existing", "--python", sys.executable, folder)
    # Python 3.12 has no older NumPy, and MXNet cannot import this one without gluonbench's help.
    packages = ["-e", HERE.parents[2], "mxnet-cu112==1.9.1", "numpy==1.26.4", "setuptools"]
    run(*uv, "pip", "install", "--compile-bytecode", "--python", folder, *packages)
    build_device(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
