"""A user's own model, which is named as `package.module:Class`."""

import inspect
import sys
import traceback
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from venet.errors import CallError, RunError, VenetError
from venet.models.base import Encoding, Model
from venet.models.content import ExerciseContent, VideoContent


@cache
def own_model_class(name: str) -> type[Model]:
    """The user's class, with its results checked. Its version follows its file, so an edit redoes its work."""
    own: Any = _imported(name)

    class Checked(own):
        """The same model. A fault in it names the model, and not venet."""

        version = zlib.crc32(f"{name} {own.version}".encode() + _source_of(own))

        @classmethod
        def fit(cls, *arguments: Any) -> Any:
            with _blaming(name):
                return super().fit(*arguments)

        def encode_videos(self, videos: Sequence[VideoContent]) -> list[Encoding]:
            with _blaming(name):
                encodings = list(super().encode_videos(videos))
                if [each.shape[0] for each in encodings] != [1 + len(video.segments) for video in videos]:
                    raise ValueError("encode_videos has to give each video a row for all of it, and one a segment")
                return encodings

        def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> Encoding:
            with _blaming(name):
                encodings = super().encode_exercises(exercises)
                if encodings.shape[0] != len(exercises):
                    raise ValueError("encode_exercises has to give one row an exercise")
                return encodings

        def similarities(self, rows: Encoding, exercises: Encoding) -> Any:
            with _blaming(name):
                return super().similarities(rows, exercises)

    return Checked


def _imported(name: str) -> type[Model]:
    if (working_folder := str(Path.cwd())) not in sys.path:
        sys.path.append(working_folder)
    try:
        found = resolve_name(name)
    except Exception as error:
        raise CallError(
            f"The model {name} cannot be imported ({error!r}). Install its package, or run venet in the folder that "
            "holds its module."
        ) from error
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise CallError(f"The model {name} is not a subclass of venet.models.Model. Make it one.")
    if inspect.isabstract(found):
        raise CallError(f"The model {name} lacks {' and '.join(sorted(found.__abstractmethods__))}. Add that.")
    return found


def _source_of(own: type) -> bytes:
    with suppress(OSError, TypeError):  # a class from a notebook's cell has no file
        return Path(inspect.getfile(own)).read_bytes()
    return b""


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except (VenetError, MemoryError):
        raise
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
        place = f" at {frames[0].filename} line {frames[0].lineno}" if frames else ""
        raise RunError(f"The model {name} has failed{place}: {error!r}. Set VENET_DEBUG=1 to see more.") from error
