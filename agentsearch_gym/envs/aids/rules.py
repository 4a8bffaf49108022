"""What a policy needs in order to learn: features and a shaped reward, worked out for any number of environments."""

import math
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from agentsearch_gym.core.agent import Observation
from agentsearch_gym.envs import provenance, vector_env
from agentsearch_gym.envs.aids import belief, features, window
from agentsearch_gym.envs.episodes import NO_KEY, Flags, Reals, Rows
from agentsearch_gym.envs.settings import Settings
from agentsearch_gym.errors import InputError, unknown_name
from agentsearch_gym.jit.threads import check_threads

Encoder: TypeAlias = belief.BeliefEncoder | window.WindowEncoder

_FEATURE_AIDS = ("radius", "visits", "belief", "image")
_USUAL_WEIGHTS = {"shaping": 1.0, "discount": 1.0, "revisit_penalty": 2.0, "goal_bonus": 1.0, "scale": 0.05}
_COPIES_OF_THE_FEATURES = 5  # the batched space's arrays, and two observations in a step


def new_encoder(
    settings: features.FeatureSettings, count: int, threads: int | None = 1, changing: bool = True
) -> Encoder:
    """Make what works out these features for `count` agents, unless they would take too much memory.

    A belief is quicker to keep if the caller knows that the world is not `changing`.
    """
    each = _COPIES_OF_THE_FEATURES * settings.nbytes + window.BYTES_AT_FIRST
    vector_env.check_memory(count * each, f"the features of {count:,} environments at radius {settings.radius}")
    if settings.belief:
        return belief.BeliefEncoder(settings, count, threads, changing)
    return window.WindowEncoder(settings, count, threads)


class Aids:
    """The features and rewards of `count` environments. Each method takes arrays with an entry for each of `rows`.

    The docstring of `with_aids` gives the formula of the reward.
    """

    def __init__(self, env: Any, observed: spaces.Space[object], count: int, **aids: Any) -> None:
        settings = _settings_of(env, observed)
        self._base = env.unwrapped
        self.features = features.FeatureSettings.checked(
            **{name: aids.pop(name) for name in _FEATURE_AIDS if name in aids},
            sensing_radius=settings.sensing_radius,
            line_of_sight=settings.line_of_sight,
            connectivity=settings.movement.connectivity,
            terrain=settings.terrain,
            repeated_trials=settings.trials_per_episode > 1,
        )
        threads = check_threads(aids.pop("threads", None)) or getattr(self._base, "threads", None)
        self.weights = _checked_weights(aids)
        self.encoder = new_encoder(self.features, count, threads, settings.may_change)
        self.space = self.features.space()
        provenance.TrainingMaps.of(env).mark(self.space)
        self._diagonal_cost = settings.movement.diagonal_cost
        self._distances = np.zeros(count)  # to the goals, on an empty map
        self._arrived = np.zeros(count, bool)  # whether the latest move reached the goal
        self._keys = np.full(count, NO_KEY)  # of the problems
        self._shapes = np.zeros((count, 2), np.int64)  # of the maps, if the features could see their padding
        self._sources = provenance.attribute_of_each(env, "source") if self.features.can_see_padding else []

    def forget(self, rows: Rows) -> None:
        """Treat the rows' next problems as new even if they are the same ones, as a reset with a seed demands."""
        self._keys[rows] = NO_KEY

    def begin(self, observations: Observation, rows: Rows) -> None:
        """Take in the first observations of new episodes.

        Where an episode is one trial, a belief is kept while the problem is the same. An episode of several trials is
        the whole of an agent's time on a problem, so it begins with nothing.

        A kept belief leaves out the last observation of the trial before. No move is chosen from that one, so an
        agent in play never gets it.
        """
        episodes = [self._base.episodes] if hasattr(self._base, "episodes") else self._base.get_attr("episodes")
        keys = np.concatenate([each.records["key"] for each in episodes])[rows]
        keeps_beliefs = self.features.belief and not self.features.repeated_trials
        is_kept = (keys == self._keys[rows]) & keeps_beliefs
        self.encoder.forget(rows[~is_kept])
        kept = rows[is_kept]
        if len(kept):
            assert isinstance(self.encoder, belief.BeliefEncoder)
            self.encoder.take_back(kept)
            self.encoder.begin_trial(kept, self._arrived[kept])
        self._keys[rows] = keys
        self._arrived[rows] = False
        self._distances[rows] = self._open_distances(observations)
        if self.features.can_see_padding:
            for row in rows[~is_kept].tolist():
                self._shapes[row] = self._sources[row].problem(int(self._keys[row])).map.shape
        self._take_in(observations, rows)

    def follow(self, observations: Observation, rows: Rows, rewards: Reals, arrived: Flags) -> Reals:
        """Take in a move, and return its reward. `arrived` marks the moves that reached the goal."""
        weights = self.weights
        before = self._distances[rows]
        after = self._open_distances(observations)
        self._distances[rows] = after
        self._arrived[rows] = arrived
        if self.features.repeated_trials and observations["new_trial"].any():
            put_back = observations["new_trial"][:, 0] != 0
            self.encoder.begin_trial(rows[put_back], arrived[put_back])
            self._arrived[rows[put_back]] = False
            # Being put back on the start earns nothing. The last cell of a cut-off trial is not observed.
            at_the_end = np.where(arrived, 0, before)
            after = np.where(put_back, at_the_end, after)
        revisited = self._take_in(observations, rows)
        progress = before - weights["discount"] * after
        shaped = rewards + weights["shaping"] * progress - weights["revisit_penalty"] * revisited
        return weights["scale"] * shaped + weights["goal_bonus"] * arrived

    def _take_in(self, observations: Observation, rows: Rows) -> Flags:
        if self.features.can_see_padding:
            observations = self.features.without_padding(observations, self._shapes[rows])
        return self.encoder.take_in(observations, rows)

    def _open_distances(self, observations: Observation) -> Reals:
        dx, dy = np.abs(observations["goal"] - observations["position"]).T
        return np.asarray(np.maximum(dx, dy) + (self._diagonal_cost - 1) * np.minimum(dx, dy))


def _checked_weights(given: dict[str, object]) -> dict[str, float]:
    """Return the weights of the reward: those that the user gave, and the usual ones for the rest."""
    weights = dict(_USUAL_WEIGHTS)
    for name, value in given.items():
        if name not in weights:
            raise unknown_name("aid", name, [*_FEATURE_AIDS, *weights, "threads"])
        if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
            raise InputError(f"{name} must be a number that is not negative, not {value!r}")
        weights[name] = float(value)
    return weights


def _settings_of(env: object, space: spaces.Space[object]) -> Settings:
    try:
        settings = provenance.attribute_of_each(env, "settings")[0]
    except AttributeError:
        settings = None
    if not isinstance(settings, Settings):
        raise InputError(f"the learning aids are for AgentSearch environments, not for {env}")
    if not (isinstance(space, spaces.Dict) and {"window", "position", "goal"} <= space.keys()):
        raise InputError("the learning aids need the environment's own observation: put them inside other wrappers")
    return settings
