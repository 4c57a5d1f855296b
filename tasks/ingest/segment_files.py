"""Scenes of media files, with no lake."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path

from tasks.ingest.media_jobs import scan_job
from tasks.runtime.media_pool import MediaJob, MediaPool
from venet.errors import VenetError
from venet.video.scenes import AbmSettings, MediaScan

SEGMENT_COLUMNS = ("video_id", "segment_index", "start_seconds", "end_seconds")

Row = tuple[str, int, float, float]


def segment_files(
    paths: Sequence[Path], settings: AbmSettings, workers: int, timeout_seconds: float
) -> tuple[list[Row], list[str]]:
    """The rows of every file that can be read, and a line for each that cannot or is damaged."""
    ids = _video_ids(list(dict.fromkeys(paths)))
    workers = min(workers, len(ids))
    rows: list[Row] = []
    problems = []

    def job_for(path: Path) -> MediaJob[MediaScan]:
        return MediaJob(f"scan {path.name}", partial(scan_job, path, settings, None), timeout_seconds)

    with ThreadPoolExecutor(workers) as waiting, MediaPool(workers) as pool:
        scans = {
            path: waiting.submit(pool.run, job_for(path))
            for path in sorted(filter(Path.is_file, ids), key=lambda path: -path.stat().st_size)
        }
        for path, video_id in ids.items():
            if path not in scans:
                problems.append(f"{path}: {'it is a folder. Name its videos' if path.is_dir() else 'no such file'}.")
                continue
            try:
                scan = scans[path].result()
            except (VenetError, OSError) as error:
                problems.append(f"{path}: {error}.")
                continue
            edges = [0.0, *(scene.start_seconds for scene in scan.scenes[1:]), scan.duration_seconds]
            rows += [(video_id, index, *span) for index, span in enumerate(pairwise(edges))]
            if scan.damage:
                problems.append(f"{path}: {scan.damage}.")
    return rows, problems


def _video_ids(paths: list[Path]) -> dict[Path, str]:
    """A file's name without its extension, or its whole path where that would not tell two files apart."""
    stems = Counter(path.stem for path in paths)
    return {path: path.stem if stems[path.stem] == 1 else path.as_posix() for path in paths}
