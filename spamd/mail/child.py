"""A forked copy of this process that answers requests, so that its hang or crash stops nothing else."""

import gc
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe


class Child:
    """It is forked, and not started afresh, because our user may be unable to read the code."""

    def __init__(self, serve: Callable[[Connection], None]) -> None:
        self.pipe, theirs = Pipe()
        with theirs:
            self._pid = os.fork()
            if self._pid:
                return
            try:
                # The parent's connections must be neither held open nor finalised here.
                gc.freeze()
                signal.set_wakeup_fd(-1)
                os.closerange(3, theirs.fileno())
                os.closerange(theirs.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
                serve(theirs)
            finally:
                os._exit(0)

    def stop(self) -> None:
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
        self.pipe.close()
