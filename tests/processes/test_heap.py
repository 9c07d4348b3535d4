"""A worker's heap does not depend on what was imported before MXNet."""

import platform

import pytest

import gluonbench

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="it reads glibc's heap")

LEAVES_GAPS = """
import ctypes

libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
for block in [libc.malloc(130) for _ in range(100_000)][::2]:
    libc.free(ctypes.c_void_p(block))
"""
COUNTS_GAPS = """
import ctypes
import pathlib
from gluonbench import Benchmark

class Info(ctypes.Structure):
    _fields_ = [("arena", ctypes.c_int), ("free_blocks", ctypes.c_int), ("others", ctypes.c_int * 8)]

class CountsGaps(Benchmark):
    def build(self):
        self.data = self.tensor("data", shape=(2, 2))
        mallinfo = ctypes.CDLL(None).mallinfo
        mallinfo.restype = Info
        pathlib.Path(__file__).with_name("gaps").write_text(str(mallinfo().free_blocks))

    def forward(self):
        return self.data * 2
"""


def test_the_gaps_of_earlier_imports_are_filled(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(LEAVES_GAPS)
    (tmp_path / "counting.py").write_text(COUNTS_GAPS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert gluonbench.run(load=tmp_path / "counting.py", runs=2).exit_status == 0
    assert int((tmp_path / "gaps").read_text()) < 3000
