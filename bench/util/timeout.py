"""A limit on a function that runs in our own process."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """It needs the POSIX alarm, so it does nothing in a thread, or if the caller has set one."""
    available = (
        hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    )
    if not available or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield
        return

    def give_up(*_: object) -> None:
        raise TimeoutError(f"no answer in {seconds:g} s; `timeout` allows more")

    earlier = signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, min(seconds, 1e8))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
