"""`--engine ray`: each worker of a Ray Data pool loads the models once, and takes whole batches."""

import logging
import os
import pickle
import warnings
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from bench.engines import ray_cluster
from bench.engines.pool import Batch, Opener, Pool, Result
from bench.errors import UsageError, as_usage_errors

log = logging.getLogger("deidbench")

# They say where the models and the cache are. A cluster's workers don't inherit them.
PASSED_ON = (
    "BENCH_HOME", "BENCH_WEIGHTS", "OLLAMA_HOST",
    "HF_ENDPOINT", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE",
)  # fmt: skip


def map_batches(
    opener: Opener[Batch, Result], batches: Sequence[Batch], pool: Pool
) -> Generator[Result, None, None]:
    """In the batches' order. Ray starts a worker that died again, and repeats its batch.

    The opener, the batches and the results must be picklable.
    """
    if not batches:
        return
    with ray_cluster.connected(pool.workers) as ray:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        workers, memory_bytes = fit_pool(pool, nodes, len(batches))
        from ray import data  # importing it sets its log level, so ours comes afterwards

        logging.getLogger("ray.data").setLevel(logging.ERROR)
        rows = [{"batch": pickle.dumps(batch)} for batch in batches]
        dataset = data.from_items(rows, override_num_blocks=len(rows))
        dataset.context.enable_progress_bars = False
        dataset.context.execution_options.preserve_order = True
        variables = {name: os.environ[name] for name in PASSED_ON if name in os.environ}
        with warnings.catch_warnings():  # pyproject.toml allows no Ray that lacks the option
            warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
            processed = dataset.map(
                _Worker,
                fn_constructor_args=(opener, Path.cwd()),
                compute=data.ActorPoolStrategy(size=workers),
                num_cpus=1,
                num_gpus=int(pool.on_gpus),
                memory=memory_bytes or None,
                runtime_env={"env_vars": variables},
                max_task_retries=3,  # a photo that kills every worker must not be tried for ever
            )
        errors = ray.exceptions
        try:
            for row in processed.iter_rows():
                answer = pickle.loads(row["answer"])
                if isinstance(answer, Exception):
                    raise answer
                yield answer
        except (errors.RayActorError, errors.OutOfMemoryError, errors.NodeDiedError) as error:
            raise UsageError(
                "Ray's workers keep dying, perhaps for lack of memory. Finished images are kept: "
                "repeat the command with a smaller --batch-size, or fewer --workers."
            ) from error


def fit_pool(pool: Pool, nodes: Sequence[Mapping[str, float]], batches: int) -> tuple[int, int]:
    """How many workers to start, and the bytes for each. Ray waits for ever for what can't fit."""
    kinds = ["CPU", "GPU"] if pool.on_gpus else ["CPU"]
    places = [int(min(node.get(kind, 0) for kind in kinds)) for node in nodes]
    if (wanted := pool.workers or max(sum(places), 1)) > sum(places):
        raise UsageError(
            f"Each of {wanted} workers needs a {kinds[-1]}, and Ray has {sum(places)}."
        )
    wanted, memory_bytes = min(wanted, batches), round(pool.memory_gb * 1e9)
    if not memory_bytes:
        return wanted, 0
    fitting = sum(
        min(count, int(node.get("memory", 0) // memory_bytes))
        for count, node in zip(places, nodes, strict=True)
    )
    if fitting < wanted:
        log.warning(
            "A worker may need %g GB, and Ray has that for %d of %d: going on with %d",
            pool.memory_gb, fitting, wanted, max(fitting, 1),
        )  # fmt: skip
    return (min(wanted, fitting), memory_bytes) if fitting else (1, 0)


class _Worker:
    """It loads at the first batch, since Ray would start a failing constructor again and again."""

    def __init__(self, opener: Opener[Any, Any], directory: Path) -> None:
        self._opener, self._directory, self._open = opener, directory, ExitStack()
        self._process: Callable[[Any], Any] | None = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        try:
            with as_usage_errors():
                if self._process is None:
                    os.chdir(self._directory)  # the command's paths may be relative
                    self._process = self._open.enter_context(self._opener())
                answer = self._process(pickle.loads(row["batch"]))
        except (UsageError, OSError) as error:
            answer = error
        return {"answer": pickle.dumps(answer)}
