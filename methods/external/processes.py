"""Start, call and stop the processes that external code runs in."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

DEFAULT_TIMEOUT_S = 600.0


class ExternalError(Exception):
    """External code failed. The message is the whole reason."""


def timed_out(seconds: float) -> ExternalError:
    return ExternalError(f"no answer in {seconds:g} s; --timeout allows more")


def kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """The process must have been started with `start_new_session`."""
    with suppress(ProcessLookupError, PermissionError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


class Worker:
    """The parent's end of `worker.py`."""

    def __init__(self) -> None:
        command = [sys.executable, "-B", "-P", str(Path(__file__).with_name("worker.py"))]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        self.alive = True

    def ask(self, request: str, *arguments: object, timeout_s: float | None = None) -> Any:
        process, late = self._process, threading.Event()
        assert process.stdin and process.stdout  # noqa: PT018

        def give_up() -> None:
            late.set()
            kill_with_children(process)

        timer = threading.Timer(min(timeout_s or 1e9, threading.TIMEOUT_MAX), give_up)
        timer.start()
        try:
            pickle.dump((request, arguments), process.stdin)
            process.stdin.flush()
            error, reply = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)  # for its own exit status
            self.close()
            if timeout_s and late.is_set():
                raise timed_out(timeout_s) from None
            raise ExternalError(f"its process died with status {process.returncode}") from None
        finally:
            timer.cancel()
        if error:
            raise ExternalError(error)
        return reply

    def close(self) -> None:
        if self.alive:
            self.alive = False
            kill_with_children(self._process)
            with suppress(OSError), self._process:
                pass  # leaving the block closes the pipes and waits
