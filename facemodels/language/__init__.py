"""Language models, behind an Ollama server or through transformers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Decoding:
    max_tokens: int
    temperature: float
    timeout_s: float
    """How long a server may stay silent."""
