import shutil
from pathlib import Path

import pytest

from spamd import kernels

ROOT = Path(kernels.__file__).parents[2]


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(ROOT / "spamd", tmp_path / "spamd", ignore=shutil.ignore_patterns("__pycache__"))
    assert kernels.is_current(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["bayes.py", "native.pxd"])
def test_a_build_is_stale_once_its_source_changes(copy, name):
    with (copy / "spamd/kernels" / name).open("a") as source:
        source.write("\n")
    assert not kernels.is_current(copy)


@pytest.mark.parametrize("pattern", ["bayes.*.so", "compiled.sha256"])
def test_a_build_with_a_part_missing_is_refused(copy, pattern):
    next((copy / "spamd/kernels").glob(pattern)).unlink()
    assert not kernels.is_current(copy)
