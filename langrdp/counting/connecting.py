"""Reaching a Dask cluster by its address, or starting one on this machine."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from langrdp.core.errors import import_extra
from langrdp.counting.cluster import ClusterError
from langrdp.counting.threads import thread_count

CONNECT_SECONDS = 5


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`; or for "local", of one started on this machine."""
    distributed = import_extra("distributed", "dask")
    with ExitStack() as stack:
        # Dask logs a traceback for each failure that is also raised.
        stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        if address == "local":
            no_profiler = {"distributed.worker.profile.enabled": False}  # only a dashboard shows it
            stack.enter_context(import_extra("dask", "dask").config.set(no_profiler))
            address = stack.enter_context(_local_cluster(distributed)).scheduler_address
        try:
            asyncio.run(asyncio.wait_for(_greet(distributed, address), CONNECT_SECONDS))
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise ClusterError(
                f"Cannot reach a Dask scheduler at {address}: {str(error) or 'no answer'}. Use the "
                "address that `dask scheduler` printed, tcp://HOST:PORT, or 'local' to start one."
            ) from error
        stack.callback(client.close)
        yield client


async def _greet(distributed: Any, address: str) -> None:
    """Test the connection first, since a client hangs on a port that accepts and never answers."""
    security = distributed.Security().get_connection_args("client")
    await (await distributed.comm.connect(address, **security)).close()


def _local_cluster(distributed: Any) -> Any:
    return distributed.LocalCluster(
        n_workers=thread_count(),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # With no dashboard there is still a status page, which must not take a public port.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
