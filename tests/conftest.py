import gc
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from flows.runtime.environment import OBJECTS_PER_COLLECTION, configure_environment
from tests.support.courses import small_course
from tests.support.demo import run_demo_once
from tests.support.prefect import start_server, stop_server
from tests.support.processes import free_port
from tests.support.server import Server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption("--kill-moments", type=int, default=3, help="How many refreshes are killed with SIGKILL.")


def pytest_generate_tests(metafunc):
    if "kill_seed" in metafunc.fixturenames:
        metafunc.parametrize("kill_seed", range(metafunc.config.getoption("--kill-moments")))


def pytest_configure(config):
    """Before Prefect is imported, so that no test can reach the developer's own server or settings."""
    if not hasattr(config, "workerinput"):  # the processes of pytest-xdist inherit these, and so share one server
        for name in [name for name in os.environ if name.startswith(("PREFECT_", "VENET_"))]:
            del os.environ[name]
        home = tempfile.TemporaryDirectory(prefix="prefect-", ignore_cleanup_errors=True)
        config.add_cleanup(home.cleanup)
        config.add_cleanup(lambda: stop_server(Path(home.name)))
        os.environ["PREFECT_HOME"] = home.name
        os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{free_port()}/api"
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for name in ("KOLIBRI", "KHAN", "KHAN_EXPORT", "YOUTUBE"):  # no default may lead to a live site
        os.environ[f"VENET_{name}_URL"] = f"http://127.0.0.1:{free_port()}"
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    configure_environment()
    gc.set_threshold(OBJECTS_PER_COLLECTION)  # as the `venet` command does


@pytest.fixture(scope="session")
def prefect_server():
    return start_server()


@pytest.fixture(scope="session")
def demo(request, tmp_path_factory):
    own_folder = tmp_path_factory.getbasetemp()
    is_worker = hasattr(request.config, "workerinput")
    return run_demo_once((own_folder.parent if is_worker else own_folder) / "demo")


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is not here")
    return SHARED_DATA


@pytest.fixture(scope="module")
def without_reranker():
    """For tests that are not about clips. Reranking is most of a small course's refresh."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VENET_RERANKER", "none")
        yield


@pytest.fixture(scope="module", autouse=True)
def one_catalog_trial(request):
    """Trying each view of a new catalog is a quarter of a small course's refresh.

    So a file of tests tries its first catalog only, unless it is marked `tries_every_catalog`.
    """
    from storage import publication

    trial = publication.query_every_view

    def first_only(*arguments, **named):
        patch.setattr(publication, "query_every_view", lambda *_, **__: None)
        trial(*arguments, **named)

    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("tries_every_catalog"):
            patch.setattr(publication, "query_every_view", first_only)
        yield


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def course(tmp_path):
    return small_course(tmp_path / "course")


@pytest.fixture
def lake(tmp_path):
    return tmp_path / "lake"


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Small videos as bytes: some silent boards, and one with speech."""
    from tests.support.media import board, held, speech, write_media

    folder = tmp_path_factory.mktemp("clips")
    made = {number: write_media(folder / f"{number}.mp4", held((board(number), 3))) for number in range(4)}
    made["spoken"] = write_media(folder / "spoken.mp4", held((board(9), 12)), speech())
    made["sound"] = write_media(folder / "sound.m4a", sound=speech())
    return {name: path.read_bytes() for name, path in made.items()}


@pytest.fixture(autouse=True)
def empty_working_folder(tmp_path, monkeypatch):
    """Keeps a developer's own venet.toml and ./lake out of the tests."""
    monkeypatch.chdir(tmp_path)
