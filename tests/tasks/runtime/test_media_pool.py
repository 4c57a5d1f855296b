import os
import time

import pytest

from tasks.runtime.media_pool import MediaPool
from venet.errors import VenetError


def test_a_crash_or_a_hang_fails_one_job_and_the_pool_goes_on():
    with MediaPool(1) as pool:
        with pytest.raises(VenetError, match="died with code 9"):
            pool.run(os._exit, 9, timeout_seconds=60)
        with pytest.raises(VenetError, match="VENET_MEDIA_TIMEOUT_SECONDS"):
            pool.run(time.sleep, 600, timeout_seconds=1)
        assert pool.run(os.getpid, timeout_seconds=60) != os.getpid()
