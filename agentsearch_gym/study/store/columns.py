"""What a study stores: the columns of its tables.

docs/reference/results-format.md says what the columns mean.
"""

from collections.abc import Iterable
from typing import TypeAlias

Value: TypeAlias = str | int | float | None
"""What a parameter, a setting or a cell of a table may be. True and false count as integers."""

Parameters: TypeAlias = dict[str, Value]

PROBLEM_COLUMNS = {"map": str} | dict.fromkeys(("problem", "start_x", "start_y", "goal_x", "goal_y", "bucket"), int)
GRAPH_PROBLEM_COLUMNS: dict[str, type] = {"map": str, "problem": int, "start": str, "goal": str}
CHANGE_COLUMNS: dict[str, type] = {"then": str} | {f"wall_{side}": int for side in ("left", "top", "right", "bottom")}

_COUNTED = dict.fromkeys(("moves", "expansions", "generated", "updates", "work", "waits"), int)
_SPENT: dict[str, type] = {"cost": float, **_COUNTED, "game_time": float}  # in one trial, or in several
_CURVE_COLUMNS: dict[str, type] = {"trial": int, **_SPENT, "learned": float, "revisits": float, "reached": bool}
_RUN_COLUMNS: dict[str, type] = {
    "agent": str,
    "sensing_radius": int,
    "line_of_sight": bool,
    **dict.fromkeys(("diagonal_cost", "slip"), float),
    **dict.fromkeys(("connectivity", "max_episode_steps", "max_trials", "max_moves", "fixed_trials"), int),
    "work_per_move": int,
    **dict.fromkeys(("keep", "converged"), bool),
    "stop": str,
    **dict.fromkeys(("trials", "cut_off_trials"), int),
    "optimal_cost": float,
    "first_solved": bool,
    **{f"first_{name}": kind for name, kind in _SPENT.items()},
    **dict.fromkeys(("first_revisits", "final_cost"), float),
    "final_optimal": bool,
    **{f"total_{name}": kind for name, kind in _SPENT.items()},
    **dict.fromkeys(("peak_expansions", "peak_work"), int),
    **dict.fromkeys(("revisits", "learned"), float),
    **dict.fromkeys(("g_updates", "memory_bytes"), int),
    **dict.fromkeys(("first_seconds", "seconds", "setup_seconds", "first_cpu_seconds", "cpu_seconds"), float),
    "error": str,
}
_OF_ALL_TRIALS = ("converged", "stop", "trials", "optimal_cost", "final_", "total_", "seconds", "cpu_seconds")
RECOVERY = {key: f"recovery_{key.removeprefix('total_')}" for key in _RUN_COLUMNS if key.startswith(_OF_ALL_TRIALS)}
"""For some columns of the trials before a change, the column that says the same of the trials after it."""

WALK = "walk"
"""In a fair study, the column with a run's first trial: the two numbers of its `Luck`, and its moves in hexadecimal."""


def stored_tables(counters: Iterable[str], has_recovery: bool, has_walks: bool) -> dict[str, dict[str, type]]:
    """Return the columns that are stored for a study whose agents have these counters of their own.

    The columns that describe a run's problem and its agent's parameters are added on reading, from the manifest.
    """
    own = dict.fromkeys(counters, float)
    runs: dict[str, type] = {f"{part}_{name}": float for name in own for part in ("first", "total")}
    if has_recovery:
        runs |= {"recovered": bool} | {name: _RUN_COLUMNS[usual] for usual, name in RECOVERY.items()}
    if has_walks:
        runs[WALK] = str
    return {"runs": _RUN_COLUMNS | runs, "curves": _CURVE_COLUMNS | own}
