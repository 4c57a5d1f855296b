"""The one Prefect server of a test run, and ways to look at what a flow has left in it."""

import os
import signal
import subprocess
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import requests
from filelock import FileLock

from tests.support.processes import wait_until

# These keep the database busy, and no test needs them.
IDLE_SERVICES = (
    "SCHEDULER",
    "LATE_RUNS",
    "PAUSE_EXPIRATIONS",
    "REPOSSESSOR",
    "CANCELLATION_CLEANUP",
    "EVENT_PERSISTER",
)
# By default each state of each task is a transaction of its own, which costs more than the tasks do.
IN_BATCHES = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
}
# In a file, two writers at once make one of them fail, and its client then waits for seconds.
IN_MEMORY = {"PREFECT_SERVER_DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///:memory:"}
IDLE = {f"PREFECT_SERVER_SERVICES_{name}_ENABLED": "false" for name in IDLE_SERVICES}
QUICK_SERVER = IDLE | IN_BATCHES | IN_MEMORY


@cache
def start_server():
    """The first test process that needs it starts it. `stop_server` ends it after the last test."""
    url, home = os.environ["PREFECT_API_URL"], Path(os.environ["PREFECT_HOME"])
    with FileLock(home / "starting"):
        if not (home / "pid").exists():
            command = [
                "prefect",
                "server",
                "start",
                "--host",
                "127.0.0.1",
                "--port",
                str(urlsplit(url).port),
                "--no-ui",
            ]
            with (home / "log").open("w") as log:
                server = subprocess.Popen(command, env=os.environ | QUICK_SERVER, stdout=log, stderr=log, cwd=home)
            (home / "pid").write_text(str(server.pid))
    wait_until(lambda: _is_healthy(url), pause=0.3)
    return url


def stop_server(home):
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int((home / "pid").read_text()), signal.SIGKILL)


def _is_healthy(url):
    with suppress(requests.ConnectionError):
        return requests.get(f"{url}/health", timeout=60).ok


def api(path, body=None):
    reply = requests.request("GET" if body is None else "POST", f"{start_server()}/{path}", json=body, timeout=60)
    reply.raise_for_status()
    return reply.json()


class Recorded:
    """A flow run as the UI shows it. Task runs and logs reach the server a little after the run has ended."""

    def __init__(self, flow_run_id):
        self.id, self._own = str(flow_run_id), {"flow_run_id": {"any_": [str(flow_run_id)]}}

    @property
    def state(self):
        return api(f"flow_runs/{self.id}")["state"]["name"]

    def tasks(self):
        return {each["name"]: each for each in api("task_runs/filter", {"task_runs": self._own})}

    def settled(self, last="publish"):
        def has_settled():
            states = {name: each["state_type"] for name, each in self.tasks().items()}
            return last in states and not {*states.values()} & {"PENDING", "RUNNING", "SCHEDULED"}

        wait_until(has_settled, 60, pause=0.3)
        return self

    def parents(self):
        """For each node of Prefect's own graph, the nodes that have an edge to it."""
        nodes = dict(api(f"flow_runs/{self.id}/graph-v2")["nodes"])
        names = {node_id: node["label"] for node_id, node in nodes.items()}
        return {node["label"]: {names[parent["id"]] for parent in node["parents"]} for node in nodes.values()}

    def states_of(self, task):
        return [each["name"] for each in api(f"task_run_states/?task_run_id={self.tasks()[task]['id']}")]

    def logs(self):
        """By task. Those of the run itself are under None."""
        wait_until(
            lambda: any("Finished in state" in each["message"] for each in self._lines() if not each["task_run_id"]), 60
        )
        names, logs = {each["id"]: name for name, each in self.tasks().items()}, defaultdict(str)
        for line in self._lines():
            logs[names.get(line["task_run_id"])] += line["message"] + "\n"
        return logs

    def artifacts(self):
        return api("artifacts/filter", {"artifacts": self._own})

    def _lines(self):
        return api("logs/filter", {"logs": self._own})


def recorded(flow, *arguments):
    """Runs a flow, whether or not it fails."""
    start_server()
    return Recorded(flow(*arguments, return_state=True).state_details.flow_run_id)
