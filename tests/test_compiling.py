"""The cache of machine code is never stale, and never fatal."""

import importlib
import pickle
import sys

import pytest

from paclearn import compiling

KERNELS = """
from paclearn.compiling import kernel
from sample.parts import STEP

@kernel
def shifted(x):
    return x + STEP
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "sample").mkdir()
    (tmp_path / "sample/kernels.py").write_text(KERNELS)
    (tmp_path / "sample/parts.py").write_text("from sample.deep import STEP")
    (tmp_path / "sample/deep.py").write_text("STEP = 1")
    return tmp_path


def anew():
    """The answer in a new run, and whether it came from the cache."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "sample"]:
        del sys.modules[name]
    compiling._sources.cache_clear()
    shifted = importlib.import_module("sample.kernels").shifted
    return shifted(1), bool(shifted.stats.cache_hits)


def test_a_change_in_an_import_or_a_flag_recompiles(package, monkeypatch):
    assert (anew(), anew()) == ((2, False), (2, True))
    (package / "sample/deep.py").write_text("STEP = 5")
    assert (anew(), anew()) == ((6, False), (6, True))
    monkeypatch.setattr(compiling, "kernel", compiling.vector_kernel)
    assert anew() == (6, False)


def test_a_damaged_cache_is_made_again(package):
    anew()
    renamed = pickle.dumps(compiling.numba.__version__) + b"cpaclearn.compiling\nGone\n."
    for ending, content in (("nbi", b""), ("nbi", b"junk"), ("nbi", renamed), ("nbc", b"")):
        (file,) = package.rglob(f"*.{ending}")
        file.write_bytes(content)
        assert (anew(), anew()) == ((2, False), (2, True))
