"""Placement and memory, as far as they can be tested without a GPU. `benchmarks/gpu.py` checks the rest on one."""

import numpy as np
import pytest
import torch

from venet.errors import CallError, RunError
from venet.models.paper.baselines import new_network
from venet.models.paper.blocks import Dimensions
from venet.models.paper.inputs import PhraseInputs, PreparedSegment
from venet.models.plus.adapter import AdapterTraining, DocumentVectors
from venet.neural.batches import BatchSize
from venet.neural.devices import DotProducts, device_in_use


def test_a_batch_is_halved_until_it_fits_and_stays_so():
    tried = []

    def work(size):
        tried.append(size)
        if size > limit:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")
        return size

    batch, limit = BatchSize(64), 20
    assert (batch.run(work), batch.run(work), tried) == (16, 16, [64, 32, 16, 16])
    limit = 0
    with pytest.raises(RunError, match=r"no memory for even one item \(CUDA out of memory\)"):
        batch.run(work)


def test_a_gpu_that_is_not_there_is_refused():
    assert device_in_use("cpu") == "cpu"
    with pytest.raises(CallError, match="no such GPU"):
        device_in_use("cuda:99")


def test_dot_products_through_torch_are_those_of_numpy(monkeypatch):
    rows, exercises = (np.random.default_rng(0).random((count, 5), np.float32) for count in (20, 300))
    monkeypatch.setattr("venet.neural.devices.device_in_use", lambda _: "a GPU")
    np.testing.assert_allclose(DotProducts("cpu")(rows, exercises), rows @ exercises.T, atol=1e-5)


@pytest.mark.parametrize("name", ["venet", "textcnn-seg", "earlyfusion"])
def test_no_tensor_of_a_step_is_made_on_the_cpu(name):
    """Torch's meta device refuses to be mixed with the CPU, as a GPU does."""
    device, dimensions = torch.device("meta"), Dimensions(0, word=6, units=8, reads_phrases=True)
    network, inputs = new_network(name, dimensions).to(device), PhraseInputs(None, dimensions, device)
    phrases = inputs._phrases(["A title", "A sentence"], np.ones((2, 4)))
    batch = inputs.video_batch([[PreparedSegment(phrases, None)] * 3])
    scores = network(network.encode_videos(batch), network.encode_exercises(inputs.word_batch([phrases] * 2)))
    scores.sum().backward()
    assert (scores.device, scores.shape) == (device, (3, 2))


def test_no_tensor_of_the_adapters_step_is_made_on_the_cpu(monkeypatch):
    monkeypatch.setattr("venet.models.plus.adapter.mixed_precision", lambda _: torch.autocast("cpu", enabled=False))
    vectors, device = np.eye(4, dtype=np.float32), torch.device("meta")
    training = AdapterTraining(DocumentVectors(vectors, vectors, vectors[:, None]), {0: [2]}, {1: [3]}, 1, 0, device)
    training.find_gradient(4)
    assert training.layers.grad.device == device
