"""polars' threads do not survive a fork, and in the child it would wait for them for ever."""

import multiprocessing
import os
import threading
from functools import cache

import polars as pl

from langrdp.core.errors import LangRDPError

ANSWER_SECONDS = 3  # for a query that takes milliseconds

_IMPORTED_IN = os.getpid()


def check_polars() -> None:
    is_child = multiprocessing.parent_process() or os.getpid() != _IMPORTED_IN
    if is_child and not _answers(os.getpid()):
        raise LangRDPError(
            "This process was forked after its parent had used polars, as reading a log does, and "
            "polars cannot work after that. Start the processes with multiprocessing."
            "get_context('spawn'), or read the logs in the parent and pass the episodes."
        )


@cache
def _answers(process: int) -> bool:
    query = threading.Thread(target=pl.LazyFrame({"a": [2, 1]}).sort("a").collect, daemon=True)
    query.start()
    query.join(ANSWER_SECONDS)
    return not query.is_alive()
