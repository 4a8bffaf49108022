"""The counters of an agent's work. Each counter is defined here, and means the same for every agent."""

from collections.abc import Callable, Sequence

from numba import literal_unroll, types
from numba.extending import overload

from agentsearch_gym.errors import InputError
from agentsearch_gym.jit import Record, kernel, new_record

_FIELDS = {
    "expansions": 0,  # each time that a search or a greedy step looks at a node's successors to find a way on
    "generated": 0,  # the different nodes that each search or step reaches, its root included
    "updates": 0,  # each node whose learned value a learning pass works out, whether or not it changes
    "learned": 0.0,  # the sum of the rises in h, as a distance
    "g_updates": 0,  # how often a node's g changed
    "changed": False,  # whether anything in memory changed; a trial in which nothing did is called quiet
    "searched": 0,  # the expansions that `count_search` was told of; see `settle_expansions`
}
_IN_RESULTS = {
    "cells",
    "cost",
    "cpu_seconds",
    "diagonals",
    "game_time",
    "moves",
    "peak_expansions",
    "peak_work",
    "reached",
    "revisits",
    "run",
    "seconds",
    "solved",
    "task",
    "trial",
    "waits",
    "work",
}


def new_tally(counters: Sequence[str] = ()) -> Record:
    """Make the counters that an agent keeps through one trial, with some of its own."""
    if not isinstance(counters, tuple | list):
        raise InputError(f'an agent\'s counters must be a tuple of names, such as ("replans",), not {counters!r}')
    for name in counters:
        if not _is_free_name(name):
            raise InputError(f"a counter needs a plain name that the tally and the results do not use, not {name!r}")
    # The agent's own counters come first. With them last, numba mistakes one agent's record type for another's.
    return new_record(**dict.fromkeys(counters, 0.0), **_FIELDS)


def _is_free_name(name: object) -> bool:
    """Tell whether a name is an identifier that is not a counter's, a result's column or a record's attribute."""
    if not isinstance(name, str) or not name.isidentifier():
        return False
    return name not in _FIELDS and name not in _IN_RESULTS and not hasattr(new_record(a=0), name)


@kernel
def count_search(tally: Record, expansions: int, generated: int) -> None:
    """Count a search of your own. The toolkit's searches and learning passes count themselves."""
    tally.searched += expansions
    tally.generated += generated


@kernel
def settle_expansions(tally: Record) -> None:
    """At the end of a move, set `expansions` to the searches' count, unless the agent itself has counted more."""
    tally.expansions = tally.searched = max(tally.expansions, tally.searched)


def clear_tally(tally: Record) -> None:
    """Set every counter to 0."""
    for name in tally.dtype.names:
        tally[name] = 0


def copy_tally(tally: Record, row: Record) -> None:
    """Copy the counters for which the row has a field."""
    for name in set(tally.dtype.names) & set(row.dtype.names):
        row[name] = tally[name]


# Compiled code cannot loop over a record's fields, so these versions unroll the loop for each type of tally.
@overload(clear_tally, strict=False)  # type: ignore[untyped-decorator]
def _clear_tally(tally: types.Record) -> Callable[[Record], None]:
    names = tuple(tally.fields)

    def clear(tally: Record) -> None:
        for name in literal_unroll(names):
            tally[name] = 0

    return clear


@overload(copy_tally, strict=False)  # type: ignore[untyped-decorator]
def _copy_tally(tally: types.Record, row: types.Record) -> Callable[[Record, Record], None]:
    names = tuple(name for name in tally.fields if name in row.fields)

    def copy(tally: Record, row: Record) -> None:
        for name in literal_unroll(names):
            row[name] = tally[name]

    return copy
