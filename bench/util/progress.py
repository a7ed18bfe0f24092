"""Progress with the time remaining, on standard error: a bar in a terminal, lines in a log."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress_display(
    name: str, total: int, visible: bool, unit: str = "images"
) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes how many images are done, which may be a fraction."""
    console = Console(stderr=True)
    started = last_line = time.monotonic()
    marks = deque([(started, 0.0)])

    def status(done: float) -> str:
        """At the pace of the later half: a resumed command passes its kept images at once."""
        now = time.monotonic()
        while len(marks) > 1 and marks[1][0] <= (started + now) / 2 and marks[1][1] < done:
            marks.popleft()
        since, before = marks[0] if marks[0][1] < done else (started, 0)
        marks.append((now, done))
        left = timedelta(seconds=round((now - since) * (total - done) / (done - before)))
        return f"{name}: {done / total:.0%} of {total} {unit}, {left} remaining"

    def print_line(done: float) -> None:
        nonlocal last_line
        if visible and (done == total or time.monotonic() - last_line >= SECONDS_BETWEEN_LINES):
            last_line = time.monotonic()
            print(status(done), file=sys.stderr, flush=True)

    if not (visible and console.is_terminal):
        yield print_line
        return
    columns = BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(name, total=total)
        yield lambda done: bar.update(task, completed=done, description=status(done))
