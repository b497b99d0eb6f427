from pathlib import Path

import psutil
import pytest

from spamd.config import Settings
from spamd.errors import SpamdError
from spamd.web import jobs
from spamd.web.jobs import Job, Jobs, Lane
from spamd.web.worker import Failed, Finished
from tests.servers.process import wait_until
from tests.web import chores


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    running = Jobs()

    def start(work, lane=jobs.READING):
        running.start(job := Job("Work", print, "/"), lane, Settings(data=tmp_path), work)
        return job

    return start


def test_a_job_that_hangs_holds_up_only_its_own_lane_and_few_can_wait(start, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_WAITING", 2)
    stuck = start(chores.hang, jobs.LEDGER)
    process = psutil.Process(int(wait_until(lambda: stuck.step.what.partition("pid ")[2])))
    other = start(chores.count_cores)
    assert wait_until(lambda: other.end) == Finished(1)
    behind = start(chores.refuse, jobs.LEDGER)
    with pytest.raises(SpamdError, match="too much work"):
        start(chores.refuse)
    assert behind.step.what == "Waiting for its turn"
    process.kill()
    assert wait_until(lambda: behind.end) == Failed("no lessons")
    assert "was stopped" in stuck.end.cause


def test_a_job_is_killed_at_its_deadline(start):
    job = start(chores.hang, Lane("short", 0.5))
    assert "over 0.5 seconds" in wait_until(lambda: job.end).cause


def test_a_job_cannot_take_all_memory(start):
    job = start(chores.take_memory)
    assert "memory" in wait_until(lambda: job.end).cause
