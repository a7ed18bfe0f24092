"""Share batches between this process and workers on the machine's other cores.

`multiprocessing` would fork a process that has threads, or run the caller's script again.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from typing import Any, Generic

from bench.execution.ray_engine import Batch, Opener, Result
from bench.util.resources import ONE_THREAD
from facemodels.devices import one_thread

log = logging.getLogger("deidbench")

START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class _Board(Generic[Result]):
    """Which batches wait, and what the finished ones gave."""

    def __init__(self, count: int) -> None:
        self.changed = threading.Condition()
        self.waiting = list(reversed(range(count)))
        self.results: dict[int, Result] = {}
        self.closed = False

    def take(self) -> int | None:
        with self.changed:
            return self.waiting.pop() if self.waiting and not self.closed else None

    def give_back(self, number: int) -> None:
        with self.changed:
            self.waiting.append(number)
            self.changed.notify()

    def finish(self, number: int, result: Result) -> None:
        with self.changed:
            self.results[number] = result
            self.changed.notify()

    def take_unless_finished(self, awaited: int) -> int | None:
        with self.changed:
            self.changed.wait_for(lambda: awaited in self.results or self.waiting)
            return None if awaited in self.results else self.waiting.pop()


def map_batches(
    work: Callable[[Batch], Result],
    opener: Opener[Batch, Result],
    batches: Sequence[Batch],
    workers: int,
) -> Generator[Result, None, None]:
    """In the batches' order. `opener` gives a worker what `work` is here, and must be picklable.

    A worker that fails leaves its batch to the others, so any error is raised by `work` itself.
    """
    board, opening = _Board[Result](len(batches)), pickle.dumps(opener)
    with ExitStack() as running:
        for _ in range(workers):
            try:
                process = _start()
            except OSError as error:
                log.warning("A worker can't be started (%s): going on without it", error)
                break
            feeder = threading.Thread(target=_feed, args=(process, opening, batches, board))
            running.callback(_stop, process, feeder)
            feeder.start()
        running.callback(setattr, board, "closed", True)
        for awaited in range(len(batches)):
            while (number := board.take_unless_finished(awaited)) is not None:
                with one_thread():
                    board.finish(number, work(batches[number]))
            yield board.results.pop(awaited)


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-c", START, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | ONE_THREAD,
        start_new_session=True,  # Ctrl-C is for the command, which then stops its workers
    )


def _feed(
    process: "subprocess.Popen[bytes]", opening: bytes, batches: Sequence[Any], board: _Board[Any]
) -> None:
    def ask(request: bytes) -> Any:
        assert process.stdin and process.stdout  # noqa: PT018
        process.stdin.write(request)
        process.stdin.flush()
        error, answer = pickle.load(process.stdout)
        if error:
            raise ChildProcessError(error)
        return answer

    number = None
    try:
        ask(opening)
        while (number := board.take()) is not None:
            board.finish(number, ask(pickle.dumps(batches[number])))
    except Exception as error:
        if not board.closed:
            cause = error if isinstance(error, ChildProcessError) else "its process ended"
            log.warning("A worker stopped (%s): going on without it", cause)
        if number is not None:
            board.give_back(number)


def _stop(process: "subprocess.Popen[bytes]", feeder: threading.Thread) -> None:
    process.terminate()
    feeder.join()
    with suppress(OSError), process:
        pass  # leaving the block closes the pipes and waits


def serve() -> None:
    """A worker's whole life. It also ends when the command does, and so closes its input."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is no answer
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that no partial file is left

    def answer(error: str | None, result: object = None) -> None:
        answers.write(pickle.dumps((error, result)))
        answers.flush()

    try:
        with pickle.load(sys.stdin.buffer)() as work:
            answer(None)
            while True:
                answer(None, work(pickle.load(sys.stdin.buffer)))
    except Exception as error:
        answer(f"{type(error).__name__}: {error}")
    finally:
        os._exit(0)  # unloading PyTorch takes a second, for which the command would wait
