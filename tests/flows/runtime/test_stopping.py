"""A run that is killed or cancelled, under a real worker that starts it from a folder with the user's own modules."""

import os
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.client.schemas.actions import WorkPoolCreate

import venet
from flows.refresh import refresh
from tests.support.courses import USERS_MODULES, write_files
from tests.support.prefect import Recorded, api, start_server
from tests.support.processes import running, wait_until
from tests.support.server import Reply
from venet.errors import RunError

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_reranker")]
POOL = "stopping"
ENTRYPOINT = "venet._deployed.refresh"


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    start_server()
    with get_client(sync_client=True) as client:
        client.create_work_pool(
            WorkPoolCreate(name=POOL, type="process", base_job_template=job_template()), overwrite=True
        )
    quick = os.environ | {"PREFECT_WORKER_QUERY_SECONDS": "1"}
    with running(
        "prefect", "worker", "start", "--pool", POOL, env=quick, cwd=tmp_path_factory.mktemp("worker")
    ) as process:
        yield psutil.Process(process.pid)


def job_template():
    from prefect.workers.process import ProcessWorker

    return ProcessWorker.get_default_base_job_template()


@pytest.fixture
def site(server, clips):
    """A page whose video never finishes arriving."""
    server.files["/"] = Reply(200, b'<html><video src="slow.mp4"></video>', [("Content-Type", "text/html")])
    server.files["/slow.mp4"], server.files["/hook"] = clips[0], "ok"
    server.fail("/slow.mp4", *["stall"] * 100)
    return server


def start_under_worker(folder, site, **settings):
    """Returns once the run is in the middle of a download."""
    write_files(folder, USERS_MODULES)
    block = f"hook-{site.server_port}"
    hook = {"url": f"{site.url}/hook", "method": "GET", "params": {"text": "{{subject}}. {{body}}"}}
    CustomWebhookNotificationBlock(name=block, allow_private_urls=True, **hook).save(block)
    settings |= {"notify_block": f"custom-webhook/{block}", "http_timeout_seconds": 2, "http_retries": 100}
    pull = [{"prefect.deployments.steps.set_working_directory": {"directory": str(folder)}}]
    with get_client(sync_client=True) as client:
        flow_id = client.create_flow(refresh)
        deployment = client.create_deployment(
            flow_id, block, entrypoint=ENTRYPOINT, work_pool_name=POOL, pull_steps=pull
        )
        parameters = {"sources": [site.url], "model": "tfidf", "settings": settings}
        seen = Recorded(client.create_flow_run_from_deployment(deployment, parameters=parameters).id)
    wait_until(lambda: any(name.startswith("fetch video") for name in seen.tasks()), pause=0.5)
    return seen


def writer_of(lake):
    return psutil.Process(int((lake / ".writer").read_text().split()[1]))


def cancel(seen):
    """As the UI's button does."""
    api(f"flow_runs/{seen.id}/set_state", {"state": {"type": "CANCELLING"}})


def open_tasks(seen):
    return [name for name, each in seen.tasks().items() if each["state_type"] in ("PENDING", "RUNNING", "SCHEDULED")]


def test_a_killed_run_ends_crashed_leaves_nothing_running_and_notifies(worker, site, tmp_path, lake):
    seen = start_under_worker(tmp_path, site)
    (task,) = (each for name, each in seen.tasks().items() if name.startswith("fetch video"))
    handed_over = {"flow_id": api(f"flow_runs/{seen.id}")["flow_id"], "parent_task_run_id": task["id"]}
    child = Recorded(api("flow_runs/", {**handed_over, "state": {"type": "SCHEDULED"}})["id"])
    writer_of(lake).kill()

    (notification,) = wait_until(lambda: site.asked("/hook"))
    assert "refresh did not finish" in notification.query["text"] and "Crashed" in notification.query["text"]
    wait_until(lambda: child.state == "Cancelled" and not open_tasks(seen), 60, pause=0.5)
    assert seen.state == "Crashed" and not (lake / "manifest.json").exists()


def test_cancelling_stops_the_process_and_publishes_nothing(worker, site, tmp_path, lake):
    seen = start_under_worker(tmp_path, site)
    process = writer_of(lake)
    cancel(seen)
    wait_until(lambda: not process.is_running() and seen.state == "Cancelled" and not open_tasks(seen), 90, pause=0.5)
    assert not (lake / "manifest.json").exists() and not site.asked("/hook")


def test_a_run_without_a_worker_stops_itself_when_it_is_cancelled(prefect_server, site, lake):
    with ThreadPoolExecutor() as thread:
        result = thread.submit(venet.refresh, site.url, lake, model="tfidf", http_timeout_seconds=1)
        wait_until(lambda: site.asked("/slow.mp4"))
        runs = api("flow_runs/filter", {"flow_runs": {"state": {"type": {"any_": ["RUNNING"]}}}})
        (found,) = (each for each in runs if each["parameters"].get("lake") == str(lake))
        cancel(seen := Recorded(found["id"]))
        site.faults.clear()
        assert isinstance(result.exception(120), RunError) and "cancelled" in str(result.exception())
    assert seen.state == "Cancelled" and not (lake / "manifest.json").exists()
