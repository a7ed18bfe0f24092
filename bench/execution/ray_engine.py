"""`--engine ray`: each worker of a Ray Data pool loads the models once, and takes whole batches."""

import logging
import os
import pickle
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

from bench.data.datasets import Item
from bench.errors import UsageError, as_usage_errors
from bench.execution.pipeline import Outcome, Pipeline

Opener = Callable[[], AbstractContextManager[Pipeline]]
# The Ray that a run starts for itself listens on loopback alone, and reports to nobody.
PRIVATE = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def _cluster(workers: int | None) -> Iterator[Any]:
    """The Ray that the caller is connected to, the one at RAY_ADDRESS, or one of our own."""
    own = "RAY_ADDRESS" not in os.environ
    with mock.patch.dict(os.environ, PRIVATE if own else {}):
        import ray

        if ray.is_initialized():
            yield ray
            return
        try:
            if own:
                # Even with the dashboard and the statistics off, this process would start and
                # ask the cloud providers' metadata addresses where it runs.
                with (
                    mock.patch("ray._private.node.Node.start_api_server"),
                    mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
                ):
                    # Without `workers`, Ray counts the cores, and heeds a container's limit.
                    ray.init(
                        "local",
                        num_cpus=workers,
                        include_dashboard=False,
                        logging_level=logging.ERROR,
                    )
            else:
                ray.init(logging_level=logging.ERROR)
        except ConnectionError as error:
            raise UsageError(f"Ray can't be reached: {error} Check RAY_ADDRESS.") from None
        try:
            yield ray
        finally:
            ray.shutdown()


class _Worker:
    """It loads at the first batch, since Ray would start a failing constructor again and again."""

    def __init__(self, opener: Opener, directory: Path) -> None:
        self._opener, self._directory, self._open = opener, directory, ExitStack()
        self._pipeline: Pipeline | None = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        answer: Outcome | UsageError | OSError
        try:
            with as_usage_errors():
                if self._pipeline is None:
                    os.chdir(self._directory)  # the command's paths may be relative
                    self._pipeline = self._open.enter_context(self._opener())
                answer = self._pipeline.process(pickle.loads(row["items"]), lambda _share: None)
        except (UsageError, OSError) as error:
            answer = error
        return {"answer": pickle.dumps(answer)}


def outcomes(
    opener: Opener, batches: Sequence[list[Item]], on_gpus: bool, workers: int | None
) -> Generator[Outcome, None, None]:
    """In the batches' order. Ray starts a worker that died again, and repeats its batch."""
    with _cluster(workers) as ray:
        kind = "GPU" if on_gpus else "CPU"
        available = int(ray.cluster_resources().get(kind, 0))
        if (wanted := workers or max(available, 1)) > available:
            raise UsageError(f"Each of {wanted} workers needs a {kind}, and Ray has {available}.")
        from ray import data  # importing it sets its log level, so ours comes afterwards

        logging.getLogger("ray.data").setLevel(logging.ERROR)
        rows = [{"items": pickle.dumps(batch)} for batch in batches]
        dataset = data.from_items(rows, override_num_blocks=len(rows))
        dataset.context.enable_progress_bars = False
        dataset.context.execution_options.preserve_order = True
        processed = dataset.map(
            _Worker,
            fn_constructor_args=(opener, Path.cwd()),
            compute=data.ActorPoolStrategy(size=min(wanted, len(rows))),
            num_cpus=1,
            num_gpus=int(on_gpus),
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
