import re
from pathlib import Path

from setuptools import find_packages, setup

HERE = Path(__file__).parent
VERSION = re.search(r'__version__ = "(.+)"', (HERE / "gluonbench/__init__.py").read_text()).group(1)

# MXNet has no wheel that works past Python 3.12. There the extras add nothing, and gluonbench builds
# an environment with an older Python for its workers.
RUNS_MXNET = 'python_version < "3.13"'
MXNET_NEEDS = [
    'numpy<1.24; python_version < "3.12"',  # the last with np.bool, so a plain `import mxnet` works
    'setuptools; python_version == "3.12"',  # for distutils
]
# Keep in step with CUDA_WHEELS in gluonbench/measure/environments/managed.py; a test compares them.
CUDA_WHEELS = [
    *(
        f"nvidia-{name}-cu11"
        for name in (
            "cuda-runtime",
            "cublas",
            "cufft",
            "curand",
            "cusolver",
            "cusparse",
            "cuda-nvrtc",
            "nvtx",
            "nccl",
        )
    ),
    "nvidia-cudnn-cu11<9",
]

setup(
    name="gluonbench",
    version=VERSION,
    description="Benchmarks and release checks for Apache MXNet's Gluon blocks and NDArray operators",
    long_description=(HERE / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    python_requires=">=3.10",
    packages=[*find_packages(include=["gluonbench", "gluonbench.*"]), "gluonbench.configs"],
    package_dir={"gluonbench.configs": "configs"},
    package_data={
        "gluonbench": ["py.typed"],
        "gluonbench.configs": ["*.yaml", "*.json", "*.csv"],
        "gluonbench.reports": ["templates/*"],
    },
    entry_points={"console_scripts": ["gluonbench = gluonbench.cli.main:main"]},
    # No MXNet here: installing gluonbench must never replace a user's own build. The lower bounds are
    # old on purpose, because the stacks around MXNet pin old releases.
    install_requires=[
        "beautifulsoup4>=4.13",  # its UnicodeDammit decodes text files; older ones misread UTF-32
        "filelock>=3.0.12",
        "jinja2>=3",
        "msgspec>=0.18",
        f"numpy>=1.21.2,<2; {RUNS_MXNET}",
        'numpy; python_version >= "3.13"',
        "nvidia-ml-py>=11.450.51",
        "packaging>=20.9",
        "platformdirs>=2.2",
        "pyyaml>=5.3.1",
        "ruptures>=1.1.6",
        # Later ones would make pip lift NumPy past 1.23, and so break a user's plain `import mxnet`.
        'scipy>=1.7.2,<1.16; python_version < "3.12"',
        'scipy; python_version >= "3.12"',
        "shtab>=1.6",
        "uv>=0.5",
    ],
    extras_require={
        "cpu": [f"mxnet==1.9.1; {RUNS_MXNET}", *MXNET_NEEDS],
        "gpu": [*(f"{wheel}; {RUNS_MXNET}" for wheel in ["mxnet-cu112==1.9.1", *CUDA_WHEELS]), *MXNET_NEEDS],
        "dev": [
            "cmarkgfm",
            "hypothesis",
            "import-linter",
            "jsonschema",
            "junitparser",
            "mypy",
            "psutil",
            "pytest",
            "pytest-xdist>=3.8",
            "ruff",
            "selenium",
            "tabulate",  # for benchmarks/harness
            "types-PyYAML",
        ],
    },
)
