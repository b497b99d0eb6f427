"""Work for the tests of jobs. It is apart from them, since the job's process imports it."""

import os
import time

from spamd.errors import SpamdError


def hang(_database, progress):
    for _ in progress([1], f"pid {os.getpid()}", 1):
        time.sleep(600)


def take_memory(_database, _progress):
    return len(bytes(8 * 1024**3))


def refuse(_database, _progress):
    raise SpamdError("no lessons")


def count_cores(_database, _progress):
    return len(os.sched_getaffinity(0))
