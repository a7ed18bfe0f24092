"""Batches that shrink until they fit in memory."""

import logging
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from facemodels.devices import is_out_of_memory

log = logging.getLogger("deidbench")

Input = TypeVar("Input")
Answer = TypeVar("Answer")


class AdaptiveBatch:
    """Keeps the size that fits, so that a long run doesn't run out again at every batch."""

    def __init__(self, name: str, most: int | None = None) -> None:
        self._name, self._most = name, most

    def map(
        self, work: Callable[[Sequence[Input]], Collection[Answer]], inputs: Sequence[Input]
    ) -> list[Answer]:
        """`work` gives one result for each input. Running out of memory on one is an error."""
        answers: list[Answer] = []
        done, usual = 0, self._most
        while part := inputs[done:][: self._most]:
            try:
                answers.extend(work(part))
            except Exception as error:
                if len(part) == 1 or not is_out_of_memory(error):
                    self._most = usual  # the input was at fault, and not the batch's size
                    raise
                self._most = len(part) // 2
                log.warning(
                    "%s ran out of memory: going on with %d at once", self._name, self._most
                )
            else:
                done += len(part)
        return answers
