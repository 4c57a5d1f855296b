"""All that is worked out of a video before any question is asked. A lake stores it, so a search only loads it."""

import re
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from safetensors.numpy import load, save

from venet.retrieval.bm25 import checksums
from venet.retrieval.boundaries import boundary_odds
from venet.retrieval.span_vectors import span_lengths
from venet.retrieval.transcript import Span, Transcript, span_sums

_ASIDE = re.compile(
    r"\b(?:(?:this|next|last|previous|following|future|later|earlier|other|few|couple of) "
    r"(?:videos?|tutorials?|lessons?|lectures?|presentations?|series|movies?|courses?)"
    r"|^(?:hi|hello|hey|welcome|good (?:morning|afternoon|evening))|welcome (?:back|to)|my name is"
    r"|thanks? (?:you )?for (?:watching|listening|joining)|stay tuned|see you (?:in|next|soon|later)|subscribe"
    r"|you(?:'ll| will) learn|(?:you|we)(?:'ve| have)? learned|to recap|hope(?:fully)? (?:you|that|this)"
    r"|(?:cette|prochaine) vidéo|bonjour|bienvenue|à bientôt|(?:este|próximo|siguiente) v[ií]deo|hola|bienvenid[oa]s?"
    r"|olá|(?:diesem|nächsten) video|willkommen)\b|(?:本|这个|下一?个)视频|大家好|欢迎|谢谢观看|इस वीडियो|नमस्ते"
)
"""For lower case. Ignoring case would take twice as long, and every line of the course is searched."""


class ForwardIndex(NamedTuple):
    """One video's lines and passages as numbers. A stem is held as its checksum."""

    stems: np.ndarray
    """In the order in which they are said."""
    stems_before: np.ndarray
    title_stems: np.ndarray
    word_counts: np.ndarray
    is_aside: np.ndarray
    """For each line, whether it is only about the lesson: a greeting, an outline or a sign-off."""
    boundary_odds: np.ndarray
    passages: np.ndarray
    """The first line of each, and then a row with their ends."""
    aside_counts: np.ndarray
    """For each passage. The video's start and its end each count as one."""
    passage_lengths: np.ndarray
    """Those of the passages' vectors. Without an encoder it is empty."""

    @classmethod
    def of(cls, transcript: Transcript, line_vectors: np.ndarray | None) -> Self:
        word_counts = np.array(transcript.word_counts)
        is_aside = np.array([bool(_ASIDE.search(text.lower().replace("’", "'"))) for text in transcript.texts])
        firsts, ends = np.array(transcript.passages).T
        lengths = np.empty(0) if line_vectors is None else span_lengths(line_vectors, word_counts, firsts, ends)
        return cls(
            stems=checksums(chain.from_iterable(transcript.stems)),
            stems_before=transcript.stems_before,
            title_stems=checksums(sorted(transcript.title_stems)),
            word_counts=word_counts,
            is_aside=is_aside,
            boundary_odds=boundary_odds(transcript, line_vectors),
            passages=np.stack([firsts, ends]),
            aside_counts=span_sums(is_aside, firsts, ends) + (firsts == 0) + (ends == len(is_aside)),
            passage_lengths=lengths,
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(**load(stored))

    def to_bytes(self) -> bytes:
        return save({name: np.ascontiguousarray(array) for name, array in self._asdict().items()})

    def distinct_stems(self, span: Span) -> set[int]:
        return set(self.stems[self.stems_before[span.first] : self.stems_before[span.end]].tolist())
