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
from venet.captions.sentences import Sentence
from venet.cores import thread_budget
from venet.models.base import ModelSettings
from venet.models.content import ExerciseContent, SegmentContent, TrainingCorpus, VideoContent
from venet.models.paper.model import VenetModel
from venet.models.plus import adapter
from venet.neural.devices import device_in_use
from venet.neural.encoder import TextEncoder
from venet.neural.pretrained import ENCODER, RERANKER
from venet.neural.reranker import MAX_TOKENS, rerank
from venet.vectors import unit

COURSE = Path(__file__).parents[1] / "flows" / "demo_course"
SEGMENTS_PER_VIDEO = 8
SENTENCES_PER_SEGMENT = 7
LEAST_SPEECH_SECONDS = 10
CPU_SHARE = 10
"""The CPU does one item in this many."""


class Comparison(NamedTuple):
    """Items a second by three ways of doing one stage, and how far two results are from ours on the GPU."""

    gpu_rate: float
    plain_rate: float
    cpu_rate: float
    from_plain: float
    from_cpu: float


class Row(NamedTuple):
    """What one stage worked on, how it did, and the gap by `measure` up to which two results agree."""

    unit: str
    item_count: int
    found: Comparison
    measure: str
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
    """Items a second, and the result."""
    work(items[:1])  # loads the model
    started = time.perf_counter()
    result = work(items)
    return len(items) / (time.perf_counter() - started), result


def compare(
    items: Sequence[Any], ours: Callable[..., Any], plain: Callable[..., Any], gpu: str, gap: Callable[..., float]
) -> Comparison:
    """`ours` takes a device and items, `plain` takes items, and `gap` takes two results."""
    some = items[: len(items) // CPU_SHARE]
    gpu_rate, on_gpu = rate(partial(ours, gpu), items)
    plain_rate, plainly = rate(plain, items)
    cpu_rate, on_cpu = rate(partial(ours, "cpu"), some)
    return Comparison(gpu_rate, plain_rate, cpu_rate, gap(on_gpu, plainly), gap(on_gpu[: len(some)], on_cpu))


def cosine_gap(first: np.ndarray, second: np.ndarray) -> float:
    """1 less the least cosine between the rows of two matrices of unit vectors."""
    return float(1 - (first * second).sum(axis=1).min())


def mean_difference(first: Any, second: Any) -> float:
    return float(np.abs(np.subtract(first, second)).mean())


def largest_difference(first: Any, second: Any) -> float:
    return float(np.abs(np.subtract(first, second)).max())


def word_gap(first: str, second: str) -> float:
    """The share of words in which two transcripts differ."""
    first_words, second_words = ([word.strip(".,?") for word in text.lower().split()] for text in (first, second))
    return 1 - SequenceMatcher(None, first_words, second_words, autojunk=False).ratio()


def texts(count: int, words_each: int) -> list[str]:
    """Runs of the course's words, each made distinct by a number."""
    captions = (line for file in sorted(COURSE.glob("*.vtt")) for line in file.read_text("utf-8").splitlines()[1:])
    words = " ".join(line for line in captions if "-->" not in line).split()
    random = np.random.default_rng(words_each)
    starts = random.integers(len(words) - 2 * words_each, size=count)
    lengths = random.integers(3, 2 * words_each, count)
    return [
        " ".join([*words[start : start + size], str(number)])
        for number, (start, size) in enumerate(zip(starts, lengths, strict=True))
    ]


def encoding(setup: Setup) -> Row:
    from sentence_transformers import SentenceTransformer

    sentences = texts(setup.some(50_000), 14)
    plain = SentenceTransformer(setup.encoder, device=setup.gpu)
    found = compare(
        sentences,
        lambda device, some: TextEncoder(setup.encoder, device).vectors(some),
        partial(plain.encode, normalize_embeddings=True),
        setup.gpu,
        cosine_gap,
    )
    return Row("sentences", len(sentences), found, "1 - least cosine", 0.05)


def reranking(setup: Setup) -> Row:
    from sentence_transformers import CrossEncoder

    pairs = list(zip(texts(setup.some(20_000), 10), texts(setup.some(20_000), 80), strict=True))
    plain = CrossEncoder(setup.reranker, device=setup.gpu, max_length=MAX_TOKENS)
    found = compare(
        pairs,
        partial(rerank, setup.reranker),
        partial(plain.predict, activation_fn=torch.nn.Identity()),
        setup.gpu,
        mean_difference,
    )
    return Row("pairs", len(pairs), found, "mean log odds apart", 0.3)


@torch.inference_mode()
def pair_scoring(setup: Setup) -> Row:
    """The paper's corpus. The plain call is its equations 3 and 4 as they are written."""
    network, videos, exercises = scoring.random_corpus(setup.some(scoring.VIDEOS))
    heads = {device: scoring.OurHead(network, device) for device in (setup.gpu, "cpu")}
    on_gpu = deepcopy(network).to(setup.gpu)
    exercises_on_gpu = exercises.to(setup.gpu)

    def plain(some: Sequence[torch.Tensor]) -> np.ndarray:
        rows = [scoring.plain_head(on_gpu, video.to(setup.gpu), exercises_on_gpu).mean(dim=0) for video in some]
        return torch.stack(rows).cpu().numpy()

    by_video = compare(
        videos, lambda device, some: heads[device](some, exercises), plain, setup.gpu, largest_difference
    )
    pair_count = sum(map(len, videos)) * len(exercises)
    pairs_per_video = pair_count / len(videos)
    by_pair = by_video._replace(
        gpu_rate=pairs_per_video * by_video.gpu_rate,
        plain_rate=pairs_per_video * by_video.plain_rate,
        cpu_rate=pairs_per_video * by_video.cpu_rate,
    )
    return Row("pairs", pair_count, by_pair, "largest difference", 1e-4)


def segment_of(said: Sequence[str]) -> SegmentContent:
    """Training reads no times, so the sentences have none."""
    return SegmentContent(" ".join(said), sentences=[Sentence(0, 0, text, len(text.split())) for text in said])


def training(setup: Setup) -> Row:
    """VENet by the taught recipe. The plain call is the same training in full precision."""
    segment_count = SEGMENTS_PER_VIDEO * setup.some(320)
    by_segment = sliced(texts(SENTENCES_PER_SEGMENT * segment_count, 14), SENTENCES_PER_SEGMENT)
    segments = [segment_of(said) for said in by_segment]
    by_video = list(sliced(segments, SEGMENTS_PER_VIDEO))
    videos = [VideoContent(*each) for each in zip(by_video, texts(len(by_video), 4), strict=True)]
    corpus = TrainingCorpus(videos, [ExerciseContent(text) for text in texts(2 * len(videos), 20)])
    epochs = 5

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
    found = Comparison(gpu_rate, plain_rate, cpu_rate, from_plain, from_cpu)
    return Row("videos", epochs * len(videos), found, "share of the loss", 0.2)


def adapting(setup: Setup) -> Row:
    """The adapter of `venet-plus`, for a CPU's number of steps. The plain call is the same in full precision."""
    bodies = TextEncoder(setup.encoder, setup.gpu).vectors(texts(setup.some(3000), 14))
    titles = unit(bodies + np.roll(bodies, 1, axis=1))
    documents = adapter.DocumentVectors(titles, bodies, list(bodies[:, None]))
    steps = adapter.STEPS["cpu"]

    def train(device: str) -> tuple[float, np.ndarray]:
        with patch.dict(adapter.STEPS, cuda=steps):
            return rate(lambda _: adapter.train_adapter(documents, {}, {}, 1, 0, device), range(steps))

    gpu_rate, on_gpu = train(setup.gpu)
    with patch.object(adapter, "mixed_precision", full_precision):
        plain_rate, plainly = train(setup.gpu)
    cpu_rate, on_cpu = train("cpu")
    ours, *others = (unit(bodies @ for_bodies) for _, for_bodies in (on_gpu, plainly, on_cpu))
    from_plain, from_cpu = (cosine_gap(ours, other) for other in others)
    found = Comparison(gpu_rate, plain_rate, cpu_rate, from_plain, from_cpu)
    return Row("steps", steps, found, "1 - least cosine", 0.05)


def full_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, enabled=False)


def speech(setup: Setup) -> Row:
    from scipy.io import wavfile

    from benchmarks.speech import sound_of
    from venet.speech.audio import SAMPLE_RATE
    from venet.speech.transcription import transcribe
    from venet.speech.weights import load_whisper

    sound = np.concatenate([sound_of(file) for file in sorted(COURSE.glob("*.mp4"))] * 3)
    seconds = range(setup.some(len(sound) // SAMPLE_RATE))
    whisper = load_whisper(setup.whisper, torch.device(setup.gpu))

    def opening(some: Sequence[int]) -> np.ndarray:
        return sound[: max(LEAST_SPEECH_SECONDS, len(some)) * SAMPLE_RATE]

    def ours(device: str, some: Sequence[int]) -> str:
        with TemporaryDirectory() as folder:
            file = Path(folder, "sound.wav")
            wavfile.write(file, SAMPLE_RATE, opening(some))
            return " ".join(cue.text for cue in transcribe(file, setup.whisper, "en", device).cues)

    gpu_rate, on_gpu = rate(partial(ours, setup.gpu), seconds)
    plain_rate, plainly = rate(lambda some: whisper.transcribe(opening(some), language="en")["text"], seconds)
    cpu_rate, on_cpu = rate(partial(ours, "cpu"), seconds)
    found = Comparison(gpu_rate, plain_rate, cpu_rate, word_gap(on_gpu, plainly), word_gap(on_gpu, on_cpu))
    return Row("seconds", len(seconds), found, "share of words", 0.15)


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
        found = row.found
        print(
            f"{name}: {row.item_count:,} {row.unit} in {row.item_count / found.gpu_rate:.2f} s. "
            f"A second: {found.gpu_rate:,.0f}, "
            f"plain {found.plain_rate:,.0f} ({found.gpu_rate / found.plain_rate:.1f}x), "
            f"CPU {found.cpu_rate:,.0f} ({found.gpu_rate / found.cpu_rate:.1f}x). "
            f"Apart, as {row.measure}: {found.from_plain:.2g} from plain, {found.from_cpu:.2g} from the CPU",
            flush=True,
        )
        agree &= max(found.from_plain, found.from_cpu) <= row.allowed
    if not agree:
        sys.exit("Some results disagree.")


if __name__ == "__main__":
    typer.run(main)
