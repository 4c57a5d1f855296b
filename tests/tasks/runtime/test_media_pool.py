import os
import time
from functools import partial

import pytest

from tasks.runtime.media_pool import MediaJob, MediaPool
from venet.errors import RunError, VenetError

OWN_ID = MediaJob("id", os.getpid, timeout_seconds=60)


class GpuJob(MediaJob):
    def uses_gpu(self):
        return True


@pytest.mark.slow
def test_a_crash_or_a_hang_fails_one_job_and_the_pool_goes_on():
    with MediaPool(1) as pool:
        with pytest.raises(VenetError, match="died with code 9"):
            pool.run(MediaJob("crash", partial(os._exit, 9), timeout_seconds=60))
        with pytest.raises(VenetError, match="VENET_MEDIA_TIMEOUT_SECONDS"):
            pool.run(MediaJob("hang", partial(time.sleep, 600), timeout_seconds=0.2))
        assert pool.run(OWN_ID) != os.getpid()


@pytest.mark.slow
def test_the_jobs_that_use_a_gpu_share_one_process_of_their_own():
    on_gpu = GpuJob("id", os.getpid, timeout_seconds=60)
    with MediaPool(1) as pool:
        assert pool.run(on_gpu) == pool.run(on_gpu) != pool.run(OWN_ID)


def test_a_pool_that_was_closed_starts_no_process():
    with MediaPool(1) as pool:
        pass
    with pytest.raises(RunError, match="stopped"):
        pool.run(OWN_ID)
