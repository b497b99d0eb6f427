"""Compiles each module whose first line is a `# cython:` comment, when spamd is built or installed.

In a clone, with the build's requirements installed, `python hatch_build.py` compiles them again.
"""

import hashlib
import os
import shlex
import shutil
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).parent
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
#: The digests of the sources that were compiled, which `spamd.kernels` checks.
STAMP = Path("spamd/kernels/compiled.sha256")
TYPES = Path("spamd/kernels/native.pxd")
#: Annotations are for mypy alone, unless a module's first line says otherwise.
DIRECTIVES = {"language_level": 3, "annotation_typing": False}
# No fused multiply-add, so that the same lessons give the same model on every processor.
FLAGS = ["-O2", "-g0", "-ftree-vectorize", "-fno-math-errno", "-ffp-contract=off"]


def sources() -> list[Path]:
    marked = (path for path in ROOT.glob("spamd/**/*.py") if path.read_bytes().startswith(b"# cython:"))
    return sorted(path.relative_to(ROOT) for path in marked)


def compile_modules(modules: list[Path], into: Path) -> None:
    from Cython.Build import cythonize
    from setuptools import Distribution, Extension

    flags = [*FLAGS, *shlex.split(os.environ.get("CFLAGS", ""))]  # The user's come last, so they win.
    extensions = [
        Extension(".".join(path.with_suffix("").parts), [str(ROOT / path)], extra_compile_args=flags)
        for path in modules
    ]
    with tempfile.TemporaryDirectory() as work:
        translated = cythonize(
            extensions,
            build_dir=work,
            include_path=[str(ROOT / TYPES.parent)],
            compiler_directives=DIRECTIVES,
            nthreads=len(os.sched_getaffinity(0)),
            quiet=True,
        )
        command = Distribution({"ext_modules": translated}).get_command_obj("build_ext")
        command.build_lib, command.build_temp, command.parallel = str(into), work, os.cpu_count()
        command.ensure_finalized()
        command.run()


def stamp() -> str:
    types = sorted(path.relative_to(ROOT) for path in (ROOT / TYPES.parent).glob("*.pxd"))
    return "".join(
        f"{hashlib.sha256((ROOT / path).read_bytes()).hexdigest()}  {path}\n" for path in [*types, *sources()]
    )


def build(into: Path) -> None:
    """The stamp is written last, so that a build which fails halfway never runs."""
    digests = stamp()
    for old in [into / STAMP, *into.glob("spamd/**/*.so")]:
        old.unlink(missing_ok=True)
    compile_modules(sources(), into)
    (into / STAMP).write_text(digests)


class Compile(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._built = Path(tempfile.mkdtemp())
        build(ROOT if version == "editable" else self._built)
        files = (path for path in self._built.rglob("*") if path.is_file())
        build_data["force_include"] |= {str(path): str(path.relative_to(self._built)) for path in files}
        build_data["pure_python"], build_data["infer_tag"] = False, True

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._built)


if __name__ == "__main__":
    build(ROOT)
