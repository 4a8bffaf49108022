"""Refusing an agent whose modules hold other values in the user's process than on disk.

A study plays a fresh import, so after `mine.MOVE = 2` it would not play what the script does. Each module that the
process has imported is therefore compared with a fresh import. A difference is harmless in three cases:

- The agent's code does not lead to the value.
- The value is one that an earlier study saw the import give, so it is a file that has changed since.
- The value changes by itself, as a cache, a counter or the time of import does, and a short walk is the same with it.
"""

import importlib
import pickle
import sys
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

import cloudpickle
import numpy as np

from agentsearch_gym.core import registry
from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.plan.configurations import Configuration
from agentsearch_gym.study.user_code.portable import LoadedAgent, PortableAgent
from agentsearch_gym.study.user_code.snapshots import Place, Snapshot
from agentsearch_gym.study.user_code.watching import file_named
from agentsearch_gym.trials import run_trials

_MOVES_TRIED = 200
_MOVES_TRIED_IF_VOUCHED = 3  # Its user may have to pay for every move.
_SECONDS_OF_LONGER_WALKS = 1.0
_MOST_NAMED = 3
_REACH_ANY_NAME = {"getattr", "globals", "vars", "eval", "__dict__"}


@dataclass(frozen=True)
class _Imported:
    """What a module's import gave, as far as the latest study could tell.

    Attributes:
        spec: The `__spec__` of the process's own module, which a reload replaces. None if it had not imported it.
    """

    spec: object
    hashes: dict[Place, bytes]


_imported: dict[str | None, _Imported] = {}  # by the module's file


def refuse_changed_values(configurations: Sequence[Configuration], problem: BaseProblem) -> None:
    """Raise an error that names the values, if a study would not play one of its agents as this process does."""
    by_code: dict[tuple[str, ...], list[Configuration]] = {}
    for each in configurations:
        if each.agent.runs_users_code:
            by_code.setdefault((each.agent.entry_point, *each.agent.functions, *each.files), []).append(each)
    for alike in by_code.values():
        if places := _Comparison(alike, problem).harmful_places():
            raise InputError(
                f"{alike[0].label}: a study imports your modules afresh, which would not give the {_listed(places)} "
                "that this process has. Pass such a value as a parameter, or write it in the module. If you have "
                "edited a file since importing it, use importlib.reload or start Python again"
            )


class _Comparison:
    """The process's own modules beside fresh imports of them, for some configurations that run the same code."""

    def __init__(self, alike: list[Configuration], problem: BaseProblem) -> None:
        self._alike = alike
        self._problem = problem
        self._moves = _MOVES_TRIED_IF_VOUCHED if alike[0].vouched else _MOVES_TRIED
        agent = alike[0].agent
        self._agent = agent
        read = [file_named(name, agent.home) for name in alike[0].files]
        attached = [agent.home / name for name in agent.code.files]
        self._files = {file.resolve() for file in read + attached if file.suffix == ".py"}
        self._own = _modules_from(self._files)

    def harmful_places(self) -> set[Place]:
        importing = self._afresh(self._agent) if self._own else self._agent.in_use()
        with importing as loaded:
            fresh_modules = _modules_from(self._files)
            fresh = _snapshots(fresh_modules, fresh_modules)
            first_names = _first_names(self._agent, loaded, fresh)
        held = _snapshots(self._own, fresh_modules)
        changed: set[Place] = set()
        for name, module in fresh_modules.items():
            if name in held:
                changed |= _changed_since_import(self._own[name], held[name], fresh[name])
            else:
                _imported[module.__file__] = _Imported(spec=None, hashes=fresh[name].hashes)
        used = _names_reached(first_names, (fresh | held).values())
        changed = {place for place in changed if place[1].removeprefix(".") in used}
        if not changed:
            return changed
        return self._fixed_among(changed, fresh) or self._if_they_alter_a_walk(changed)

    def _fixed_among(self, places: set[Place], fresh: Mapping[str, Snapshot]) -> set[Place]:
        """Return the places that stay as they are when the agent is imported again and played."""
        for chosen in self._alike:
            with self._afresh(chosen.agent) as loaded:
                self._exercise(chosen, loaded)
                played = _snapshots(_modules_from(self._files), fresh)
            varying = {place for name in self._own for place in fresh[name].differences(played[name])}
            places = {place for place in places if varying.isdisjoint(_leading_to(place))}
            if not places:
                break
        return places

    def _if_they_alter_a_walk(self, places: set[Place]) -> set[Place]:
        """Return the places if the agent repeats its walk without the process's values there, but not with them."""
        pickles = {}
        for place in places:
            with suppress(Exception):  # A value that cannot be copied cannot be tried.
                pickles[place[:3]] = cloudpickle.dumps(getattr(*_holder(self._own, place)))
        with_values = self._walk_with(pickles)
        without = self._walk_with({})
        if with_values != without and without == self._walk_with({}):
            return places
        return set()

    def _walk_with(self, pickles: Mapping[Place, bytes]) -> bytes:
        with self._afresh(self._agent) as loaded:
            for place, pickled in pickles.items():
                with suppress(Exception):
                    setattr(*_holder(sys.modules, place), pickle.loads(pickled))
            return self._walk(self._alike[0], loaded, self._moves)

    def _exercise(self, chosen: Configuration, loaded: LoadedAgent) -> None:
        """Play ever longer walks while they are cut short, since some values change only at the goal."""
        moves = self._moves
        walk = self._walk(chosen, loaded, moves)
        deadline = time.monotonic() + _SECONDS_OF_LONGER_WALKS
        while len(walk) == moves and not chosen.vouched and time.monotonic() < deadline:
            moves *= 2
            walk = self._walk(chosen, loaded, moves)

    def _walk(self, chosen: Configuration, loaded: LoadedAgent, moves: int) -> bytes:
        """Return the agent's first moves. There are none if it raises, which the study's own runs will report."""
        env = chosen.settings.env_for(self._problem)
        try:
            named = None if chosen.agent.script else registry.load_attribute(chosen.agent.entry_point, "agent")
            agent = loaded.make()
            if isinstance(named, Agent):  # Playing a copy would not show which of its attributes change.
                agent = named
            result = run_trials(env, agent, max_trials=2, max_moves=moves, seed=0, record=True)
        except Exception:
            return b""
        return np.asarray(result.recorded_moves).tobytes()

    @contextmanager
    def _afresh(self, agent: PortableAgent) -> Iterator[LoadedAgent]:
        """Import the agent into copies that no run will use, along with the modules that it imports only in play."""
        with replace(agent, token=uuid.uuid4().hex).in_use() as loaded:
            loaded.factory  # noqa: B018 (this imports it)
            for name in self._own:
                importlib.import_module(name)
            yield loaded


def _modules_from(files: Collection[Path]) -> dict[str, ModuleType]:
    """Return the modules that have been imported from these files under their own names."""
    stems = {file.parent.name if file.stem == "__init__" else file.stem for file in files}
    found = {}
    for name, module in list(sys.modules.items()):
        if name.rpartition(".")[2] not in stems:
            continue
        spec = getattr(module, "__spec__", None)
        if spec and spec.name == name and spec.origin and Path(spec.origin).resolve() in files:
            found[name] = module
    return found


def _snapshots(modules: Mapping[str, ModuleType], users_modules: Collection[str]) -> dict[str, Snapshot]:
    return {name: Snapshot.of_module(module, users_modules) for name, module in modules.items()}


def _changed_since_import(module: ModuleType, held: Snapshot, fresh: Snapshot) -> set[Place]:
    """Return the places whose values come from no import that is known, and note what this module's import gave."""
    changed = held.differences(fresh)
    earlier = _imported.get(module.__file__)
    if earlier and (earlier.spec is None or earlier.spec is module.__spec__):
        changed = {place for place in changed if held.hashes.get(place) != earlier.hashes.get(place)}
    hashes = {place: each for place, each in held.hashes.items() if place not in changed}
    hashes |= {place: each for place, each in fresh.hashes.items() if place in changed}
    _imported[module.__file__] = _Imported(spec=module.__spec__, hashes=hashes)
    return changed


def _first_names(agent: PortableAgent, loaded: LoadedAgent, fresh: Mapping[str, Snapshot]) -> set[str]:
    """Return the names by which a study enters the user's modules."""
    if agent.script:
        return Snapshot.of("__main__", {"agent": loaded.factory}, {"__main__", *fresh}).mentions["agent"]
    if agent.entry_point == registry.SAVED_POLICY:  # Its file may name anything.
        return {name for each in fresh.values() for name in each.mentions}
    texts = [agent.entry_point, *(each for each in agent.parameters.values() if isinstance(each, str))]
    return {name for text in texts for name in text.rpartition(":")[2].split(".")}


def _names_reached(first: set[str], snapshots: Collection[Snapshot]) -> set[str]:
    """Follow the names that code mentions, whichever module has them."""
    reached: set[str] = set()
    new = first
    while new:
        reached |= new
        if new & _REACH_ANY_NAME:
            return {place[1].removeprefix(".") for each in snapshots for place in each.hashes} | reached
        new = {word for each in snapshots for name in new for word in each.mentions.get(name, ())} - reached
    return reached


def _holder(modules: Mapping[str, ModuleType], place: Place) -> tuple[object, str]:
    """Return the module or class whose attribute holds a place, and that attribute's name."""
    module = modules[place[0]]
    name = place[1].removeprefix(".")
    value = getattr(module, name, None)
    if isinstance(value, type) and len(place) > 2:
        return value, place[2].removeprefix(".")
    return module, name


def _leading_to(place: Place) -> Iterable[Place]:
    return (place[:length] for length in range(2, len(place) + 1))


def _listed(places: set[Place]) -> str:
    """Name the outermost of the places."""
    names = sorted("".join(place) for place in places if places.isdisjoint(_leading_to(place[:-1])))
    listed = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        return f"{listed} and {len(names) - _MOST_NAMED} more"
    return listed
