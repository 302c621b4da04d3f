"""The stages of inference."""

from typing import NamedTuple

PREFILL, DECODE, MIXED = "prefill", "decode", "mixed"


class Batch(NamedTuple):
    """What one forward pass of an inference engine works on, as far as the trace shows it."""

    engine: str
    stage: str | None = None
    requests: int | None = None
    tokens: int | None = None
