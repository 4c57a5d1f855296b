import pytest

from tasks.runtime.media_pool import MediaPool


@pytest.fixture
def media_in_this_process(monkeypatch):
    """Starting a process for each refresh takes longer than reading these small files."""
    monkeypatch.setattr(MediaPool, "run", lambda pool, job: job.work())
