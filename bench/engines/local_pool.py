"""`--engine local`: one process, joined by workers as soon as the work left repays their start.

`multiprocessing` would fork a process that has threads, or run the caller's script again.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import Any, Generic

from bench.engines.pool import Batch, Opener, Pool, Result
from bench.util import resources
from facemodels.devices import one_thread

log = logging.getLogger("deidbench")

WORKER_START_S = 4.0
WORKER_MEMORY_GB = 1.5
START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
_started_early: ContextVar[list["subprocess.Popen[bytes]"]] = ContextVar("started_early")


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


class Pace:
    """How long a batch takes: the quicker of the last two, since one may have loaded the models."""

    def __init__(self) -> None:
        self._last_s = self.batch_s = 0.0

    def note(self, seconds: float) -> None:
        self.batch_s, self._last_s = min(self._last_s, seconds), seconds


def most_workers(pool: Pool) -> int:
    """This process works too, and may have yet to load its models."""
    if pool.on_gpus or not pool.shares_cores:
        return 0
    fitting = resources.free_memory_gb() / max(pool.memory_gb, WORKER_MEMORY_GB)
    return max(min(resources.cores(), int(fitting)) - 1, 0)


def workers_repaid(left_s: float) -> int:
    return max(int(left_s / WORKER_START_S) - 1, 0)


@contextmanager
def started_early(pool: Pool, expected_s: float, modules: Sequence[str]) -> Iterator[None]:
    """The workers of a coming `map_batches` import `modules` while this process does the same."""
    waiting: list[subprocess.Popen[bytes]] = []
    token = _started_early.set(waiting)
    try:
        count = min(most_workers(pool), workers_repaid(expected_s)) if pool.engine == "local" else 0
        with suppress(OSError):  # `map_batches` tries again, and reports it
            waiting.extend(_start(modules) for _ in range(count))
        yield
    finally:
        _started_early.reset(token)
        for process in waiting:
            _stop(process)


def map_batches(
    work: Callable[[Batch], Result],
    opener: Opener[Batch, Result] | None,
    batches: Sequence[Batch],
    pool: Pool,
    expected_s: float,
    read_ahead: Callable[[Batch], None],
) -> Generator[Result, None, None]:
    """A worker that fails leaves its batch to the others, so any error is raised by `work`."""
    board, pace, started = _Board[Result](len(batches)), Pace(), 0
    most = most_workers(pool) if opener else 0
    with ExitStack() as running:
        try:
            for awaited in range(len(batches)):
                while (number := board.take_unless_finished(awaited)) is not None:
                    waiting = len(board.waiting)
                    left_s = max(expected_s, pace.batch_s * (waiting + 1))
                    while started < min(most, waiting, workers_repaid(left_s)):
                        started += 1
                        _add_worker(pickle.dumps(opener), batches, board, running)
                    if waiting and not started:
                        read_ahead(batches[number + 1])
                    began = time.perf_counter()
                    with one_thread() if started else nullcontext():
                        board.finish(number, work(batches[number]))
                    pace.note(time.perf_counter() - began)
                yield board.results.pop(awaited)
        finally:
            board.closed = True


def _add_worker(
    opening: bytes, batches: Sequence[Any], board: _Board[Any], running: ExitStack
) -> None:
    try:
        process = waiting.pop() if (waiting := _started_early.get([])) else _start()
    except OSError as error:
        log.warning("A worker can't be started (%s): going on without it", error)
        return
    feeder = threading.Thread(target=_feed, args=(process, opening, batches, board))
    running.callback(_stop, process, feeder)
    feeder.start()


def _start(modules: Sequence[str] = ()) -> "subprocess.Popen[bytes]":
    process = subprocess.Popen(
        [sys.executable, "-c", START, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | resources.ONE_THREAD,
        start_new_session=True,  # Ctrl-C is for the command, which then stops its workers
    )
    assert process.stdin
    pickle.dump(modules, process.stdin)
    process.stdin.flush()
    return process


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


def _stop(process: "subprocess.Popen[bytes]", feeder: threading.Thread | None = None) -> None:
    process.terminate()
    if feeder:
        feeder.join()
    with suppress(OSError), process:
        pass  # leaving the block closes the pipes and waits


def serve() -> None:
    """A worker's whole life. It also ends when the command does, and so closes its input."""
    resources.collect_less_garbage()
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints is no answer
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that no partial file is left

    def answer(error: str | None, result: object = None) -> None:
        answers.write(pickle.dumps((error, result)))
        answers.flush()

    try:
        for name in pickle.load(sys.stdin.buffer):
            import_module(name)
        with pickle.load(sys.stdin.buffer)() as work:
            answer(None)
            while True:
                answer(None, work(pickle.load(sys.stdin.buffer)))
    except Exception as error:
        answer(f"{type(error).__name__}: {error}")
    finally:
        os._exit(0)  # unloading PyTorch takes a second, for which the command would wait
