"""For work on what only this process holds, whose time goes to libraries that release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from operator import call

from bench.engines.pool import Result
from bench.util import resources
from facemodels.devices import one_thread


def run_in_threads(jobs: Iterable[Callable[[], Result]], most: int) -> Iterator[Result]:
    """The results in their order, with a core for each of up to `most` jobs at a time.

    A job that runs alone has all the libraries' threads, and is drawn only when it is needed.
    """
    if most < 2 or (count := min(resources.cores(), most)) < 2:
        return map(call, jobs)
    drawn = list(jobs)  # that may import PyTorch, whose threads `one_thread` then limits
    with one_thread(), ThreadPoolExecutor(count) as threads:
        return iter(list(threads.map(call, drawn)))
