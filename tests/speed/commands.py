"""Run a version of deidbench in a process of its own, and see what it uses."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil

RELEASE = "5674be2"
BENCH = "from bench.cli import app; app()"


@dataclass
class Done:
    status: int
    stdout: str
    stderr: str
    cpu_s: float
    peak_mib: int
    """Of the process and its children together, sampled. Shared libraries count once."""


def python(source, code, *arguments):
    command = [sys.executable, "-P", "-c", code, *map(str, arguments)]
    variables, before = os.environ | {"PYTHONPATH": str(source)}, _children_cpu_s()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process, peak = psutil.Popen(command, env=variables, stdout=out, stderr=err), 0
        family, listed = [process], time.monotonic()
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                if time.monotonic() - listed > 1:  # listing them takes milliseconds
                    family, listed = [process, *process.children()], time.monotonic()
                own, *others = (each.memory_info() for each in family)
                private = sum(each.rss - getattr(each, "shared", 0) for each in others)
                peak = max(peak, own.rss + private)
            time.sleep(0.02)
        out.seek(0), err.seek(0)
        return Done(process.wait(), out.read(), err.read(), _children_cpu_s() - before, peak >> 20)


def _children_cpu_s():
    times = os.times()
    return times.children_user + times.children_system


def checked_out(commit, repository, folder):
    """False if the repository lacks it."""
    archive = subprocess.run(["git", "archive", commit], cwd=repository, capture_output=True)
    if not archive.returncode:
        subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return not archive.returncode
