"""Keep a calling program's settings out of the scores, and give them back as they were."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def random_states_kept() -> Iterator[None]:
    """Building a network draws from PyTorch's, and importing some libraries from Python's."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        if torch := sys.modules.get("torch"):
            gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            undo.enter_context(torch.random.fork_rng(gpus))
        yield


@contextmanager
def default_torch_modes() -> Iterator[None]:
    """A program that has not imported PyTorch has set none, and a cached run does without it."""
    with ExitStack() as undo:
        if torch := sys.modules.get("torch"):
            tracks_gradients = torch.is_grad_enabled()
            undo.enter_context(torch.inference_mode(False))  # an attack trains a network
            undo.enter_context(torch.set_grad_enabled(tracks_gradients))
            for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                undo.enter_context(torch.autocast(kind, enabled=False))
            undo.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(torch.float32)
            if torch.get_default_device().type != "cpu":
                undo.enter_context(torch.device("cpu"))
            with suppress(RuntimeError):  # it can't be read once a program has set fp32_precision
                if (precision := torch.get_float32_matmul_precision()) != "highest":
                    undo.callback(torch.set_float32_matmul_precision, precision)
                    torch.set_float32_matmul_precision("highest")
        yield
