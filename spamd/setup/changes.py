"""Changes to one program's files. They are made together, with a copy of each old file, or not at all."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from difflib import unified_diff
from pathlib import Path

from spamd.errors import SpamdError

#: The files of deploy/, which the manual shows too.
SHIPPED = Path(__file__).with_name("shipped")

Command = Sequence[str | Path]

_PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class File:
    path: Path
    text: str
    #: These three are for a new file. One that exists keeps its own. -1 is the caller.
    mode: int = 0o644
    user: int = -1
    group: int = -1
    secret: bool = False

    @property
    def is_new(self) -> bool:
        return not self.path.exists() or read(self.path) != self.text


@dataclass
class Changes:
    program: str
    files: list[File] = field(default_factory=list)
    #: If one of these fails, the old files are put back.
    checks: list[Command] = field(default_factory=list)
    #: Makes the running program take the files. None if it is not running.
    reload: Command | None = None
    #: What is left to the postmaster.
    notes: list[str] = field(default_factory=list)

    @property
    def pending(self) -> list[File]:
        return [file for file in self.files if file.is_new]

    def differences(self) -> Iterator[str]:
        for file in self.pending:
            if file.secret:
                yield f"+++ {file.path} (a password, not shown)"
            else:
                old, name = read(file.path).splitlines(), str(file.path)
                yield from unified_diff(old, file.text.splitlines(), name, name, n=0, lineterm="")

    def apply(self) -> list[Path]:
        """Returns the copies of the old files."""
        copies: dict[Path, Path | None] = {}
        try:
            for file in self.pending:
                path = file.path.resolve()
                copies[path] = _copy_aside(path)
                write(file, path)
            for check in self.checks if copies else ():
                run(check)
        except BaseException as error:
            for path, copy in copies.items():
                copy.replace(path) if copy else path.unlink(missing_ok=True)
            if isinstance(error, SpamdError):
                raise SpamdError(f"{self.program} refused the change, so it was undone: {error}") from None
            raise
        if copies and self.reload:
            run(self.reload)
        return [copy for copy in copies.values() if copy]


def read(path: Path) -> str:
    """Bytes that are not UTF-8, as in an old comment, are written back as they were."""
    return path.read_bytes().decode(errors="surrogateescape") if path.exists() else ""


def run(command: Command, stdin: str = "") -> str:
    name = " ".join(map(str, command))
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=_PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SpamdError(f"`{name}` did not end within {_PATIENCE_SECONDS} s") from None
    if done.returncode:
        raise SpamdError(f"`{name}` failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def succeeds(command: Command, stdin: str = "") -> bool:
    try:
        run(command, stdin)
    except (SpamdError, OSError):
        return False
    return True


def _copy_aside(path: Path) -> Path | None:
    """Its name does not end as the file's does, so no `include *.conf` reads it."""
    if not path.exists():
        return None
    stamp = datetime.now().astimezone().strftime("%Y%m%d-%H%M%S")
    handle, copy = tempfile.mkstemp(prefix=f"{path.name}.before-spamd-{stamp}-", dir=path.parent)
    os.close(handle)
    _take_access(path, copy)
    shutil.copy2(path, copy)
    return Path(copy)


def write(file: File, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, new = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    with os.fdopen(handle, "wb") as stream:
        stream.write(file.text.encode(errors="surrogateescape"))
    if path.exists():
        _take_access(path, new)
    else:
        os.chown(new, file.user, file.group)
        Path(new).chmod(file.mode)
    Path(new).replace(path)


def _take_access(source: Path, target: str) -> None:
    os.chown(target, source.stat().st_uid, source.stat().st_gid)
    shutil.copymode(source, target)
