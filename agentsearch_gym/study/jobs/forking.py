"""Refusing a job in a forked process in which it would hang."""

import io
import multiprocessing
from concurrent.futures import wait

import polars as pl

from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.pool import in_background

_SECONDS_TO_ANSWER = 10


def check_polars_answers() -> None:
    """Refuse a child that was forked after Polars had started its threads, for which it would wait for ever.

    Polars does not say whether that has happened, so it is given a moment's work.
    """
    if multiprocessing.parent_process() is None:
        return
    if not wait([in_background(_use_polars)], _SECONDS_TO_ANSWER).done:
        raise InputError(
            "this process was forked after its parent had used Polars, which then cannot work in it; "
            'start your pool from multiprocessing.get_context("spawn")'
        )


def _use_polars() -> None:
    stream = io.BytesIO()
    pl.DataFrame({"number": [2, 1]}).write_parquet(stream)
    pl.scan_parquet(stream.getvalue()).sort("number").collect()
