"""The demo, run once for all the processes of a test run."""

import os
import pickle
import subprocess
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from tests.support.courses import USERS_MODULES, venet, write_files


class Demo(NamedTuple):
    """The demo's lake, and what the command printed."""

    lake: Path
    result: subprocess.CompletedProcess


def run_demo_once(folder):
    """As a new user runs it: with no Prefect server, in a folder with modules named like ours."""
    kept = folder / "result.pickle"
    with FileLock(folder.with_suffix(".lock")):
        if not kept.exists():
            write_files(folder, USERS_MODULES)
            environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
            result = venet("demo", cwd=folder, env={**environment, "PREFECT_HOME": str(folder / "prefect")})
            kept.write_bytes(pickle.dumps(result))
    result = pickle.loads(kept.read_bytes())
    assert result.returncode == 0, result.stderr
    return Demo(folder / "demo-lake", result)
