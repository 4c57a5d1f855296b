"""Each stage that runs a model: on the GPU, beside the CPU and beside the plain library call on the same GPU.

    python -m benchmarks.gpu [STAGE ...] [--encoder NAME] [--reranker NAME] [--whisper NAME] [--share 1.0]

The texts and the speech are the demo course's, repeated and shuffled. The CPU gets a share of the work, so the table
has rates. Loading is left out. It exits with 1 if any results disagree. It needs neither Prefect nor DuckDB.
"""

import sys
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple
from unittest.mock import patch

import numpy as np
import torch
import typer
from more_itertools import sliced

from benchmarks import scoring
from venet.cores import thread_budget
from venet.models.base import ModelSettings
from venet.models.content import ExerciseContent, SegmentContent, TrainingCorpus, VideoContent
from venet.models.paper.baselines import new_network
from venet.models.paper.blocks import Dimensions
from venet.models.paper.model import VenetModel
from venet.models.plus import adapter as _adapter
from venet.neural.devices import device_in_use
from venet.neural.encoder import TextEncoder
from venet.neural.pretrained import ENCODER, RERANKER
from venet.neural.reranker import MAX_TOKENS, rerank
from venet.vectors import unit

COURSE = Path(__file__).parents[1] / "flows" / "demo_course"
SEGMENTS_PER_VIDEO, SENTENCES_PER_SEGMENT = 8, 7
CPU_SHARE = 10
"""The CPU does one item in this many."""


class Row(NamedTuple):
    """One stage's items a second, and how far the other two results are from ours on the GPU."""

    unit: str
    count: int
    gpu_rate: float
    plain_rate: float
    cpu_rate: float
    measure: str
    from_plain: float
    from_cpu: float
    allowed: float


class Setup(NamedTuple):
    """The pretrained models, the GPU, and the share of the full work that is done."""

    encoder: str
    reranker: str
    whisper: str
    gpu: str
    share: float

    def some(self, count: int) -> int:
        return max(CPU_SHARE, round(self.share * count))


def rate(work: Callable[[Sequence[Any]], Any], items: Sequence[Any]) -> tuple[float, Any]:
    work(items[:1])
    started = time.perf_counter()
    result = work(items)
    return len(items) / (time.perf_counter() - started), result


def compare(
    items: Sequence[Any], ours: Callable[..., Any], plain: Callable[..., Any], gpu: str, gap: Callable[..., float]
) -> tuple[float, float, float, float, float]:
    """The three rates, and then our gap from the plain result and from the CPU's."""
    some = items[: len(items) // CPU_SHARE]
    gpu_rate, on_gpu = rate(partial(ours, gpu), items)
    plain_rate, plainly = rate(plain, items)
    cpu_rate, on_cpu = rate(partial(ours, "cpu"), some)
    return gpu_rate, plain_rate, cpu_rate, gap(on_gpu, plainly), gap(on_gpu[: len(some)], on_cpu)


def largest_difference(first: Any, second: Any) -> float:
    return float(np.abs(np.subtract(first, second)).max())


def texts(count: int, words_each: int) -> list[str]:
    """Runs of the course's words, each made distinct by a number."""
    captions = (line for file in sorted(COURSE.glob("*.vtt")) for line in file.read_text("utf-8").splitlines()[1:])
    words = " ".join(line for line in captions if "-->" not in line).split()
    random = np.random.default_rng(words_each)
    starts, lengths = (
        random.integers(len(words) - 2 * words_each, size=count),
        random.integers(3, 2 * words_each, count),
    )
    return [
        " ".join([*words[start : start + size], str(number)])
        for number, (start, size) in enumerate(zip(starts, lengths, strict=True))
    ]


def encoding(setup: Setup) -> Row:
    from sentence_transformers import SentenceTransformer

    sentences, plain = texts(setup.some(50_000), 14), SentenceTransformer(setup.encoder, device=setup.gpu)
    *rates, from_plain, from_cpu = compare(
        sentences,
        lambda device, some: TextEncoder(setup.encoder, device).vectors(some),
        partial(plain.encode, normalize_embeddings=True),
        setup.gpu,
        lambda first, second: float(1 - (first * second).sum(axis=1).min()),
    )
    return Row("sentences", len(sentences), *rates, "1 - least cosine", from_plain, from_cpu, 0.05)


def reranking(setup: Setup) -> Row:
    from sentence_transformers import CrossEncoder

    pairs = list(zip(texts(setup.some(20_000), 10), texts(setup.some(20_000), 80), strict=True))
    plain = CrossEncoder(setup.reranker, device=setup.gpu, max_length=MAX_TOKENS)
    *rates, from_plain, from_cpu = compare(
        pairs,
        partial(rerank, setup.reranker),
        partial(plain.predict, activation_fn=torch.nn.Identity()),
        setup.gpu,
        lambda first, second: float(np.abs(np.subtract(first, second)).mean()),
    )
    return Row("pairs", len(pairs), *rates, "mean log odds apart", from_plain, from_cpu, 0.3)


@torch.inference_mode()
def pair_scoring(setup: Setup) -> Row:
    """The paper's corpus. The plain call is its equations 3 and 4 as they are written."""
    torch.manual_seed(0)
    network = new_network("venet", Dimensions(vocabulary=2)).eval()
    videos = [torch.randn(3 + index % 2, 3, 100).relu() for index in range(setup.some(scoring.VIDEOS))]
    exercises = torch.randn(scoring.EXERCISES, 200).tanh()
    encoded = network.project_exercises(exercises).numpy()
    models = {device: VenetModel(deepcopy(network), [], device) for device in (setup.gpu, "cpu")}
    on_gpu, exercises_on_gpu = deepcopy(network).to(setup.gpu), exercises.to(setup.gpu)

    def ours(device: str, some: Sequence[torch.Tensor]) -> np.ndarray:
        blocks = sliced([network.project_videos(video).numpy() for video in some], scoring.VIDEOS_PER_CALL)
        return np.concatenate([models[device].score_videos(block, encoded) for block in blocks])

    def plain(some: Sequence[torch.Tensor]) -> np.ndarray:
        rows = [scoring.plain_head(on_gpu, video.to(setup.gpu), exercises_on_gpu).mean(dim=0) for video in some]
        return torch.stack(rows).cpu().numpy()

    *rates, from_plain, from_cpu = compare(videos, ours, plain, setup.gpu, largest_difference)
    pair_count = sum(map(len, videos)) * len(exercises)
    pair_rates = (each * pair_count / len(videos) for each in rates)
    return Row("pairs", pair_count, *pair_rates, "largest difference", from_plain, from_cpu, 1e-4)


def training(setup: Setup) -> Row:
    """VENet by the taught recipe. The plain call is the same training in full precision."""
    segment_count = SEGMENTS_PER_VIDEO * setup.some(320)
    by_segment = sliced(texts(SENTENCES_PER_SEGMENT * segment_count, 14), SENTENCES_PER_SEGMENT)
    segments = [SegmentContent(" ".join(said), sentences=said) for said in by_segment]
    by_video = list(sliced(segments, SEGMENTS_PER_VIDEO))
    videos = [VideoContent(*each) for each in zip(by_video, texts(len(by_video), 4), strict=True)]
    corpus, epochs = TrainingCorpus(videos, [ExerciseContent(text) for text in texts(2 * len(videos), 20)]), 5

    def train(device: str) -> tuple[float, float]:
        times = []

        def note_epoch(stage: str, done: int, total: int) -> None:
            if total == epochs:
                times.append(time.perf_counter())

        _, figures = VenetModel.fit(corpus, ModelSettings(setup.encoder, max_epochs=epochs, device=device), note_epoch)
        return len(videos) / float(np.median(np.diff(times))), figures["training_loss"]

    gpu_rate, gpu_loss = train(setup.gpu)
    with patch("venet.models.paper.teaching.mixed_precision", full_precision):
        plain_rate, plain_loss = train(setup.gpu)
    cpu_rate, cpu_loss = train("cpu")
    from_plain, from_cpu = (abs(gpu_loss / other - 1) for other in (plain_loss, cpu_loss))
    return Row(
        "videos", epochs * len(videos), gpu_rate, plain_rate, cpu_rate, "share of the loss", from_plain, from_cpu, 0.2
    )


def adapting(setup: Setup) -> Row:
    """The adapter of `venet-plus`, for a CPU's number of steps. The plain call is the same in full precision."""
    bodies = TextEncoder(setup.encoder, setup.gpu).vectors(texts(setup.some(3000), 14))
    titles = unit(bodies + np.roll(bodies, 1, axis=1))
    documents, steps = _adapter.DocumentVectors(titles, bodies, bodies[:, None]), _adapter.STEPS["cpu"]

    def train(device: str) -> tuple[float, np.ndarray]:
        with patch.dict(_adapter.STEPS, cuda=steps):
            return rate(lambda _: _adapter.train_adapter(documents, {}, {}, 1, 0, device), range(steps))

    gpu_rate, on_gpu = train(setup.gpu)
    with patch.object(_adapter, "mixed_precision", full_precision):
        plain_rate, plainly = train(setup.gpu)
    cpu_rate, on_cpu = train("cpu")
    ours, *others = (unit(bodies @ for_bodies) for _, for_bodies in (on_gpu, plainly, on_cpu))
    from_plain, from_cpu = (float(1 - (ours * other).sum(axis=1).min()) for other in others)
    return Row("steps", steps, gpu_rate, plain_rate, cpu_rate, "1 - least cosine", from_plain, from_cpu, 0.05)


def full_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, enabled=False)


def speech(setup: Setup) -> Row:
    from scipy.io import wavfile

    from venet.speech.audio import SAMPLE_RATE, read_audio
    from venet.speech.transcription import transcribe
    from venet.speech.weights import load_whisper

    sound = np.concatenate([read_audio(file) for file in sorted(COURSE.glob("*.mp4"))] * 3)
    sound = sound[: setup.some(len(sound) // SAMPLE_RATE) * SAMPLE_RATE]
    seconds, plain = len(sound) // SAMPLE_RATE, load_whisper(setup.whisper, torch.device(setup.gpu))
    with TemporaryDirectory() as folder:

        def ours(device: str, some: range) -> str:
            wavfile.write(file := Path(folder, "sound.wav"), SAMPLE_RATE, sound[: max(10, len(some)) * SAMPLE_RATE])
            return " ".join(cue.text for cue in transcribe(file, setup.whisper, "en", device).cues)

        def plainly(some: range) -> str:
            return plain.transcribe(sound[: max(10, len(some)) * SAMPLE_RATE] / np.float32(32768), language="en")[
                "text"
            ]

        rates, said = zip(
            *(rate(work, range(seconds)) for work in (partial(ours, setup.gpu), plainly, partial(ours, "cpu"))),
            strict=True,
        )
    on_gpu, *others = ([word.strip(".,?") for word in text.lower().split()] for text in said)
    from_plain, from_cpu = (1 - SequenceMatcher(None, on_gpu, other, autojunk=False).ratio() for other in others)
    return Row("seconds", seconds, *rates, "share of words", from_plain, from_cpu, 0.15)


STAGES = {
    "encoding": encoding,
    "adapting": adapting,
    "training": training,
    "reranking": reranking,
    "scoring": pair_scoring,
    "speech": speech,
}


def main(
    stages: Annotated[list[str] | None, typer.Argument(help=", ".join(STAGES))] = None,
    encoder: str = ENCODER,
    reranker: str = RERANKER,
    whisper: str = "base",
    gpu: str = "cuda",
    share: float = 1.0,
) -> None:
    print(f"{device_in_use(gpu)}, beside {thread_budget()} CPU threads")
    agree = True
    for name in stages or STAGES:
        row = STAGES[name](Setup(encoder, reranker, whisper, gpu, share))
        print(
            f"{name}: {row.count:,} {row.unit} in {row.count / row.gpu_rate:.2f} s. A second: {row.gpu_rate:,.0f}, "
            f"plain {row.plain_rate:,.0f} ({row.gpu_rate / row.plain_rate:.1f}x), "
            f"CPU {row.cpu_rate:,.0f} ({row.gpu_rate / row.cpu_rate:.1f}x). "
            f"Apart, as {row.measure}: {row.from_plain:.2g} from plain, {row.from_cpu:.2g} from the CPU",
            flush=True,
        )
        agree &= max(row.from_plain, row.from_cpu) <= row.allowed
    if not agree:
        sys.exit("Some results disagree.")


if __name__ == "__main__":
    typer.run(main)
