"""An upgrade must not run machine code that an earlier version left in the cache."""

import os
import shutil
import subprocess
import sys

import pytest

from langrdp.core import kernel_cache, kernels

IMPORTS = "from typing import NamedTuple\nfrom langrdp.core.kernels import kernel, subkernel\n"
OUTER = """
from langrdp.inner import Pair, inner
@kernel
def outer(pair: Pair):
    return inner() + pair.first
"""
INNER = """
OFFSET = {offset}
Pair = NamedTuple("Pair", [(name, int) for name in {fields}])
@{decorator}
def inner():
    return {result} + OFFSET
"""
PROGRAM = """
from langrdp.outer import Pair, outer
print(outer(Pair(first=100, second=200)), len(outer.stats.cache_hits))
"""
USUAL = {"offset": 0, "fields": ["first", "second"], "decorator": "subkernel", "result": 1}


@pytest.fixture
def run_version(tmp_path):
    """Gives the kernel's result, and whether it came from the cache."""
    package = tmp_path / "langrdp"
    (package / "core").mkdir(parents=True)
    (package / "__init__.py").touch()
    for module in (kernels, kernel_cache):
        shutil.copy(module.__file__, package / "core")

    def run(cache="", preface="", **changes):
        (package / "outer.py").write_text(preface + IMPORTS + OUTER)
        (package / "inner.py").write_text(preface + IMPORTS + INNER.format(**USUAL | changes))
        command = [sys.executable, "-B", "-c", PROGRAM]
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        return tuple(map(int, output.split()))

    return run


@pytest.mark.parametrize(("cache", "decorator"), [("", "subkernel"), ("elsewhere", "kernel")])
def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes(
    cache, decorator, run_version, tmp_path
):
    found = [run_version(cache, decorator=decorator, result=result) for result in (1, 2, 2)]
    assert found == [(101, 0), (102, 0), (102, 1)]
    assert len(list(tmp_path.rglob("outer*.nbc"))) == 1


def test_only_what_a_kernel_holds_compiles_it_again(run_version):
    assert run_version() == (101, 0)
    assert run_version(preface="UNRELATED = 1\n\n") == (101, 1)
    assert run_version(offset=10) == (111, 0)
    assert run_version(offset=10, fields=["second", "first"]) == (111, 0)
