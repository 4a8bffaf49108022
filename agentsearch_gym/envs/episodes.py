"""An episode's rules, for one environment or many: which problem is played, the step limit, and repeated trials.

Nothing here knows what kind of world is walked. A problem is a key, and a trial is a number of steps.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.core.world import Ground, at_goal, take_move
from agentsearch_gym.envs.settings import EpisodeSettings
from agentsearch_gym.errors import InputError, unknown_name, whole_number
from agentsearch_gym.jit import Record, kernel, new_record, rng

Rows: TypeAlias = NDArray[np.intp]
"""Which of the environments to work on. Arrays of the four types below mostly have an entry for each of them."""
Records: TypeAlias = NDArray[np.void]
Flags: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
Reals: TypeAlias = NDArray[np.float64]

ONE_ROW = np.zeros(1, np.intp)
NO_KEY = -1
UNLIMITED = 2**62

EPISODE = new_record(
    step_limit=UNLIMITED,  # for each trial
    trials_left=0,
    steps=0,  # the steps of this episode's finished trials
    ended=False,  # the episode is over, and the environment has yet to be reset
    key=NO_KEY,  # the key of the current problem
    is_new=False,  # the problem has changed, and its world has yet to be made
    luck=0,  # the seed of the slips on the current problem
    chosen=NO_KEY,  # the key that the options of `reset` asked for
    finished=0,  # episodes on this problem that the environment ended
    interrupted=0,  # episodes on this problem that a reset broke off after at least one step
    ran_to_limit=False,  # some episode since the seed took every step that the environment allows
)


class Episodes:
    """The episodes of `count` environments, on problems whose keys run from 0 to `problems` − 1.

    Attributes:
        records: An `EPISODE` for each environment.
        generator: The environment's `np_random`, as it was when the streams of random numbers last began.
    """

    def __init__(self, count: int, problems: int, settings: EpisodeSettings) -> None:
        self.records = np.full(count, EPISODE, EPISODE.dtype)
        self.generator: np.random.Generator | None = None
        self._streams = np.zeros(count, np.uint64)
        self._problems = problems
        self._episodes_each = settings.trials_per_problem or 0
        self._trials = settings.trials_per_episode

    def limit_trials(self, steps: int | Ints | None) -> None:
        """Set the step limit on each trial: one for all the environments, one for each, or none."""
        self.records["step_limit"] = UNLIMITED if steps is None else steps

    def keys_in(self, options: Mapping[str, Any], *others: str) -> Ints | None:
        """Check the options of `reset`, and return the problem that they choose for each environment, if any."""
        known = ["problem", "same_problem", *others]
        unknown = options.keys() - known - {"minari_autoseed"}  # Minari's DataCollector passes its own option on
        if unknown:
            raise unknown_name("option", unknown.pop(), known)
        if "problem" not in options:
            return None
        count = len(self.records)
        given = options["problem"]
        if np.ndim(given) == 0:
            given = [given] * count
        if len(given) != count:
            raise InputError(f"give one problem, or one for each of {count} environments, not {len(given)}")
        highest = self._problems - 1
        return np.array([NO_KEY if key is None else whole_number("problem", key, 0, highest) for key in given])

    def follow(self, generator: np.random.Generator) -> None:
        """If the environment has been given another generator, let that decide all further draws."""
        if generator is not self.generator:
            self.generator = generator
            self._streams[:] = generator.integers(2**63, size=len(self._streams))
            self.records["finished"] = UNLIMITED  # so that a new problem is due
            self.records["ran_to_limit"] = False

    def seed(self, row: int, generator: np.random.Generator, same_problem: bool) -> None:
        """Start one environment afresh, with a stream of its own, and with no problem unless it is to be the same."""
        self._streams[row] = generator.integers(2**63)
        episode = self.records[row]
        episode.chosen = NO_KEY
        episode.ran_to_limit = False
        episode.ended = True  # so that an episode which the seed breaks off is not counted
        _change_problem.py_func(episode, episode.key if same_problem else NO_KEY)

    def begin(self, rows: Rows, steps: Ints, keys: Ints | None, same_problem: bool) -> None:
        """Begin the rows' next episodes. Where a record has `is_new`, the caller sets up the problem and clears it.

        Args:
            rows: The environments that are to begin.
            steps: For every environment, the steps of its latest trial.
            keys: Problems from `keys_in`, on which the rows stay until the next seed or choice.
            same_problem: Whether to stay on the current problem even if a new one is due.
        """
        if keys is not None:
            self.records["chosen"][rows] = keys[rows]
        _begin(
            self.records, self._streams, rows, steps, self._problems, self._episodes_each, self._trials, same_problem
        )

    def count_played(self, row: int, steps: Ints, arrived: Flags) -> None:
        """Count episodes of one trial each that were played without `step`, as the compiled trial loop's are."""
        episode = self.records[row]
        episode.ended = True
        if not self._episodes_each:  # only `trials_per_problem` reads the counts
            return
        terminated, truncated = trial_outcome.py_func(arrived, steps, episode.step_limit)  # type: ignore[arg-type]
        finished = np.count_nonzero(terminated | truncated)
        episode.finished += finished
        episode.interrupted += len(steps) - finished
        episode.ran_to_limit |= np.any(truncated)


@kernel
def trial_outcome(arrived: bool, steps: int, step_limit: int) -> tuple[bool, bool]:
    """Return whether a trial has terminated, and whether it is truncated. Both hold if the last step arrives."""
    return arrived, steps >= step_limit


@kernel
def answer_step(ground: Ground, walker: Record, move: int, step_limit: int) -> tuple[float, bool, bool]:
    """Make a move, and return Gymnasium's reward, `terminated` and `truncated`. On the goal, stay there for free."""
    reward = 0.0 if at_goal(walker) else -take_move(ground, walker, move)
    terminated, truncated = trial_outcome(at_goal(walker), walker.steps, step_limit)
    return reward, terminated, truncated


@kernel
def end_trial(episode: Record, steps: int, trials: int) -> bool:
    """Count a trial of this many steps, and tell whether it ends the episode. If not, the next one is to begin."""
    if not episode.ended:
        episode.steps += steps
        episode.trials_left -= 1
        if episode.trials_left > 0:
            return False
        episode.ended = True
        episode.finished += 1
        episode.ran_to_limit |= episode.steps // trials >= episode.step_limit
    return True


@kernel
def _begin(
    episodes: Records,
    streams: rng.Stream,
    rows: Rows,
    steps: Ints,
    problems: int,
    episodes_each: int,
    trials: int,
    same_problem: bool,
) -> None:
    """Count each row's episodes towards `trials_per_problem`, and change its problem if that is due.

    When a TimeLimit wrapper ends an episode, the environment is not told: it is only reset in mid-episode. So episodes
    that a reset broke off count as well. Once an episode has run to the environment's own limit, there can be no
    tighter wrapper, and they stop counting.
    """
    for row in rows:
        episode = episodes[row]
        if not episode.ended and episode.steps + steps[row] > 0:
            episode.interrupted += 1
        played = episode.finished
        if not episode.ran_to_limit:
            played += episode.interrupted
        is_due = problems > 1 and played >= episodes_each and not same_problem
        luck = np.int64(streams[row] >> np.uint64(1))  # it takes no draw, so slips do not alter the problems drawn
        if episode.chosen != NO_KEY:
            if episode.chosen != episode.key:
                _change_problem(episode, episode.chosen)
        elif episode.key == NO_KEY or is_due:
            drawn = rng.random_word(streams[row : row + 1]) % np.uint64(problems)
            _change_problem(episode, np.int64(drawn))
        if episode.is_new:
            episode.luck = luck
        episode.trials_left = trials
        episode.steps = 0
        episode.ended = False


@kernel
def _change_problem(episode: Record, key: int | np.int64) -> None:
    episode.key = key
    episode.is_new = True
    episode.finished = 0
    episode.interrupted = 0
