"""Deployments, the GPU pool, artifacts and notifications, with a real server and real workers."""

import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import requests
from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.states import Running

from flows.refresh import refresh
from flows.train import train
from storage.lake import Lake
from tests.support.courses import USERS_MODULES, last_run_work, query, run, run_directly, write_files
from tests.support.prefect import QUICK_SERVER, api, recorded
from tests.support.processes import free_port, running, wait_until
from venet.errors import CallError, RunError

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_reranker")]


def test_serve_runs_every_deployment_beside_the_users_own_modules_and_stops_on_ctrl_c(tmp_path, course, lake, clips):
    write_files(tmp_path, {**USERS_MODULES, "course/talk.m4a": clips["sound"]})
    port, log = free_port(), tmp_path / "log"
    api = f"http://127.0.0.1:{port}/api"
    environment = (
        os.environ | QUICK_SERVER | {"PREFECT_HOME": str(tmp_path / "prefect"), "PREFECT_WORKER_QUERY_SECONDS": "1"}
    )

    def listed(kind):
        return requests.post(f"{api}/{kind}/filter", json={}, timeout=60).json()

    def start(deployment, **parameters):
        found = requests.get(f"{api}/deployments/name/{deployment}", timeout=60).json()
        started = requests.post(f"{api}/deployments/{found['id']}/create_flow_run", json={"parameters": parameters})

        def last_state():
            state = requests.get(f"{api}/flow_runs/{started.json()['id']}", timeout=60).json()["state"]
            return state["type"] not in ("SCHEDULED", "PENDING", "RUNNING") and state

        assert wait_until(last_state, 600, pause=1)["type"] == "COMPLETED", log.read_text()

    with log.open("w") as errors, running("venet", "serve", "--port", port, env=environment, stderr=errors) as serving:
        try:
            wait_until(lambda: "Ready." in log.read_text() or serving.poll() is not None)
            schedules = {each["name"]: each["schedules"] for each in listed("deployments")}
            assert schedules["nightly"][0]["schedule"]["cron"] == "0 2 * * *"

            start("refresh/nightly", sources=["course"], model="tfidf", settings={"use_gpu_pool": True})
            assert query(lake, "SELECT count(*) FROM video_similarity") == [(12,)]
            assert "usual kind" in query(lake, "SELECT text FROM segments WHERE video_id = 'talk'")[0][0]
            assert last_run_work(lake).items() >= {"train": 1, "score": 1}.items()
            done = [each["work_pool_name"] for each in listed("flow_runs") if each["state_type"] == "COMPLETED"]
            assert (done.count("venet-gpu"), done.count("venet-cpu")) == (3, 1)

            start("train/gpu", model="embedding")
            start("score/batch", model="embedding")
            assert Lake(lake).manifest().model.name == "embedding" and "train" not in last_run_work(lake)
        finally:
            family = psutil.Process(serving.pid).children(recursive=True)
            serving.send_signal(signal.SIGINT)
            serving.wait(90)
    assert serving.returncode == 0 and len(family) >= 3
    assert not [each for each in family if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    with socket.socket() as probe:
        assert probe.connect_ex(("127.0.0.1", port))


def test_the_refresh_does_not_wait_for_ever_for_the_gpu_pool(prefect_server, lake, course, capfd, monkeypatch):
    monkeypatch.setattr("flows.runtime.gpu_pool.POLL_SECONDS", 0.2)
    arguments = ([str(course)], str(lake), "tfidf", {"use_gpu_pool": True, "worker_wait_seconds": 2})
    with pytest.raises(CallError, match="needs the deployment train/gpu"):
        refresh(*arguments)
    with get_client(sync_client=True) as client:
        client.create_work_pool(WorkPoolCreate(name="venet-gpu", type="process"))
        deployment = client.create_deployment(client.create_flow(train), "gpu", work_pool_name="venet-gpu")

        def handed(state):
            runs = client.read_flow_runs(flow_run_filter=FlowRunFilter(deployment_id={"any_": [deployment]}))
            return [each for each in runs if each.state_name == state]

        with pytest.raises(RunError, match=r"taken by no worker within 2 s.*--pool venet-gpu"):
            refresh(*arguments)
        assert "has no worker online" in capfd.readouterr().err and handed("Cancelled")

        with ThreadPoolExecutor() as thread:  # a worker starts the run, and its machine is lost
            waiting = thread.submit(refresh, *arguments)
            (taken,) = wait_until(lambda: handed("Scheduled") + handed("Late"))
            Path(taken.parameters["handoff"], "beat").write_text(str(time.time()))
            client.set_flow_run_state(taken.id, Running())
            assert "no sign of life" in str(waiting.exception())
    assert not (lake / "manifest.json").exists()


def test_speech_without_its_deployment_stops_the_run_and_is_no_failure_of_the_video(lake, course, clips):
    with pytest.raises(RunError, match=r"needs the deployment transcribe/gpu.*prefect deploy --all"):
        run(lake, write_files(course, {"talk.m4a": clips["sound"]}), use_gpu_pool=True)


def test_the_ui_shows_progress_and_the_outcome_and_trouble_notifies_once(prefect_server, server, lake, course):
    hook = {"url": f"{server.url}/hook", "method": "GET", "params": {"text": "{{subject}}. {{body}}"}}
    CustomWebhookNotificationBlock(name="ops", allow_private_urls=True, **hook).save("ops")
    server.files["/hook"], settings = "ok", {"notify_block": "custom-webhook/ops"}
    run_directly(lake, course)
    write_files(course, {"videos.csv": "video_id,title,captions\nnew,<b>[x](y)|,gone.vtt\n"})

    seen = recorded(refresh, [], str(lake), None, settings)
    (page,) = (each["data"] for each in seen.artifacts() if each["key"] == "venet-refresh")
    assert "| videos | 4 | 1 | 0 | 0 |" in page and "gone.vtt" in page and r"\<b\>\[x\](y)\|" in page
    assert ("videos: 4 of 4", 100) in [(each["description"], each["data"]) for each in seen.artifacts()]
    assert server.requests == []

    (course / "links.csv").write_text("")
    assert recorded(refresh, [], str(lake), None, settings).state == "Failed"
    assert "refresh was held back" in server.requests.pop().query["text"]

    failed = recorded(refresh, [], str(lake), "venet", {**settings, "recipe": "paper"})
    (message,) = (request.query["text"] for request in server.requests)
    assert failed.state == "Failed" and "refresh did not finish" in message and "needs links" in message

    course.rename("elsewhere")
    refresh([], str(lake), None, settings)
    assert "a source was not updated" in server.requests[1].query["text"]


def test_a_published_snapshot_sets_off_another_deployment(prefect_server, lake, course):
    with get_client(sync_client=True) as client:
        deployment = client.create_deployment(client.create_flow_from_name("load warehouse"), "after venet")
    trigger = {
        "type": "event",
        "expect": ["venet.snapshot.published"],
        "match": {"prefect.resource.id": f"venet.lake.{lake}", "venet.has-changed": "true"},
        "posture": "Reactive",
        "threshold": 1,
    }
    parameters = {"snapshot": "{{ event.payload.snapshot_id }}", "videos": "{{ event.payload.videos }}"}
    action = {"type": "run-deployment", "deployment_id": str(deployment), "parameters": parameters}
    api("automations/", {"name": "load", "trigger": trigger, "actions": [action]})

    summary = run(lake, course)
    its_runs = {"deployments": {"id": {"any_": [str(deployment)]}}}
    (started,) = wait_until(lambda: api("flow_runs/filter", its_runs), 60, pause=0.3)
    assert started["parameters"] == {"snapshot": summary.snapshot_id, "videos": 3}
