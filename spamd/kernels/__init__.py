"""The loops that run for every word of every message: typed Python, which Cython compiles at install time.

They check no bounds, and their sums wrap at 32 bits, so they run only compiled. Importing this package
refuses a build that is missing, or older than its source.
"""

from hashlib import sha256
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path


def is_current(root: Path) -> bool:
    try:
        lines = (root / "spamd/kernels/compiled.sha256").read_text().splitlines()
        return all(_is_built(root / name, digest) for digest, name in map(str.split, lines))
    except FileNotFoundError:
        return False


def _is_built(source: Path, digest: str) -> bool:
    is_there = source.suffix != ".py" or source.with_suffix(EXTENSION_SUFFIXES[0]).exists()
    return is_there and sha256(source.read_bytes()).hexdigest() == digest


if not is_current(_root := Path(__file__).parents[2]):
    raise ImportError(
        f"spamd's compiled modules in {_root} are missing or out of date. "
        "Install spamd again: in a clone, use scripts/run or `pip install --editable .`"
    )
