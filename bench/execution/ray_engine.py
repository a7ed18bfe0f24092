"""What `bench apply` calls."""

from functools import partial

from bench import engines
from bench.engines.ray_pool import map_batches

__all__ = ["Pool", "map_batches"]
Pool = partial(engines.Pool, "ray")
