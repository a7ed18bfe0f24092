"""Connect to the user's Ray cluster, or start one that stays on this machine."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import ExitStack, contextmanager
from typing import Any

from bench.errors import UsageError

LOOPBACK_ONLY = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


@contextmanager
def connected(cpus: int | None) -> Iterator[Any]:
    """The `ray` module, on the caller's cluster, the one at RAY_ADDRESS, or one with `cpus`."""
    import ray
    from ray._private import ray_constants

    if ray.is_initialized():
        yield ray
        return
    with ExitStack() as stack:
        # Under `uv run`, Ray would upload the working folder, and with it the photos.
        stack.enter_context(_set(vars(ray_constants), {"RAY_ENABLE_UV_RUN_RUNTIME_ENV": False}))
        address = _users_address() or stack.enter_context(loopback_node(num_cpus=cpus))
        try:
            ray.init(address, logging_level=logging.ERROR)
        except (ConnectionError, ray.exceptions.AuthenticationError) as error:
            raise UsageError(f"Ray can't be reached. Check RAY_ADDRESS. {error}") from None
        stack.callback(ray.shutdown)
        yield ray


def _users_address() -> str | None:
    address = os.environ.get("RAY_ADDRESS", "").strip()
    if address in ("", "local"):
        return None
    if not re.fullmatch(r"auto|[^/\s]+:\d+", address):
        raise UsageError(
            f"RAY_ADDRESS is {address}. Run this command on a machine of the cluster, and set it "
            "to auto or to the head's HOST:PORT, such as head:6379. An http:// address is for "
            "`ray job submit`, and Ray Data doesn't work over ray://."
        )
    return address


@contextmanager
def loopback_node(**parameters: Any) -> Iterator[str]:
    """Start a node that listens on loopback and contacts nobody. Gives its cluster's address.

    It is a head unless `gcs_address` names one. Without `num_cpus`, Ray counts the cores.
    """
    from ray._private import ray_constants
    from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    class NodeWithoutDashboard(Node):
        def start_api_server(self, **_: object) -> None:
            """`ray.init` starts this process even with the dashboard and the statistics off, and
            it asks the cloud providers' metadata addresses where it runs."""

    logging.getLogger("ray").setLevel(logging.ERROR)
    # This process read the variables when it imported Ray; the node's processes read them anew.
    with _set(os.environ, LOOPBACK_ONLY), _set(vars(ray_constants), {"ENABLE_RAY_CLUSTER": False}):
        ensure_token_if_auth_enabled()
        settings = RayParams(include_dashboard=False, no_monitor=True, **parameters)
        head = settings.gcs_address is None
        node = NodeWithoutDashboard(settings, head, shutdown_at_exit=False, ray_init_cluster=head)
        try:
            yield node.gcs_address
        finally:
            node.kill_all_processes(check_alive=False, allow_graceful=True)


@contextmanager
def _set(settings: MutableMapping[str, Any], values: Mapping[str, object]) -> Iterator[None]:
    before = {name: settings[name] for name in values if name in settings}
    settings.update(values)
    try:
        yield
    finally:
        for name in values:
            del settings[name]
        settings.update(before)
