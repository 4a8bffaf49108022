"""An agent in a form that any worker can make, even one that has never seen the user's files."""

import hashlib
import importlib
import os
import random
import re
import sys
import threading
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, TypeGuard

import numpy as np

from agentsearch_gym.core import registry
from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.files import cache_folder, write_whole
from agentsearch_gym.errors import InputError
from agentsearch_gym.problems.formats.text_files import is_file
from agentsearch_gym.study.plan.study_file import path_from
from agentsearch_gym.study.store.columns import Parameters
from agentsearch_gym.study.store.keys import digest_of
from agentsearch_gym.study.user_code import user_modules, watching
from agentsearch_gym.study.user_code.script_agents import ScriptAgent

LARGEST_ATTACHMENT = 256 * 2**20
MOST_DATA_SENT = 16 * 2**20
_OF_THE_BACKUP = "backup."
_one_at_a_time = threading.RLock()  # A Dask worker's threads share the process's modules and generators.


@dataclass(frozen=True)
class Attachment:
    """Some files of one folder, as they were when the study began. They travel with each task.

    Attributes:
        origin: The folder.
        digest: A hash of the files' names and contents.
        files: The content of each file, by its path within the folder.
    """

    origin: str
    digest: str
    files: dict[str, bytes] = field(repr=False, compare=False)

    @classmethod
    def of(cls, folder: Path, files: Iterable[Path]) -> "Attachment":
        listed = sorted(files)
        if sum(file.stat().st_size for file in listed) > LARGEST_ATTACHMENT:
            raise InputError(f"{listed[0]}: an agent's files may hold at most {LARGEST_ATTACHMENT >> 20} MiB in all")
        contents = {file.relative_to(folder).as_posix(): file.read_bytes() for file in listed}
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        return cls(origin=str(folder.absolute()), digest=digest_of(hashes), files=contents)

    def folder(self) -> Path:
        """Return a folder on this machine that has the files: their own if they are unchanged there, or a copy."""
        if self._is_in(Path(self.origin)):
            return Path(self.origin)
        copy = cache_folder() / "attachments" / self.digest[:20]
        if not self._is_in(copy):
            for name, content in self.files.items():
                write_whole(copy / name, content)
        return copy

    def _is_in(self, folder: Path) -> bool:
        try:
            return all((folder / name).read_bytes() == content for name, content in self.files.items())
        except OSError:
            return False


class Backup(NamedTuple):
    """The agent that a policy's parameter `backup` names."""

    name: str
    entry_point: str
    parameters: Parameters

    @classmethod
    def among(cls, given: Parameters) -> "Backup | None":
        """Return None if the parameter names no agent. If that is a fault, making the policy will report it."""
        written = given.get("backup")
        if not isinstance(written, str):
            return None
        try:
            name, parameters = registry.parse_agent(registry.without_brackets(written))
            backup = cls(name, registry.entry_point_of(name), parameters)
        except InputError:
            return None
        if backup.entry_point.startswith("__main__:"):
            raise InputError(f"a study's workers must import the backup {name!r}, so define it in a module")
        return backup

    @property
    def is_ours(self) -> bool:
        return self.entry_point.startswith("agentsearch_gym.")


@dataclass(frozen=True)
class PortableAgent:
    """All that a worker needs to make an agent.

    Attributes:
        code: The user's modules that the agent needs from its *home*, the folder in which they were found.
        script: Its pickle, if a script or notebook defined it.
        inputs: For one of this package's agents, the files that its parameters name, by parameter. Those of
            such a backup are under `backup.PARAMETER`.
        named_files: For a user's agent, its text parameters, taken as files that compiled code may read unseen.
        token: Differs for each call of `named`. A worker keeps an agent's modules under it, so no study sees what
            another has imported.
        is_ours: Whether it is one of this package's agents.
        backup: A policy's backup, whose code and files travel with the policy's.
    """

    entry_point: str
    parameters: Parameters = field(compare=False)
    code: Attachment = field(compare=False)
    script: ScriptAgent | None = field(compare=False)
    inputs: dict[str, Attachment] = field(compare=False)
    named_files: frozenset[str]
    working_folder: str
    token: str
    is_ours: bool
    backup: Backup | None = field(compare=False)

    @classmethod
    def named(
        cls, name: str, given: Parameters, folder: Path, script: ScriptAgent | None = None, home: Path | None = None
    ) -> "PortableAgent":
        """Resolve a name. Its module may lie in `folder`, which is the study's, here, or beside the script.

        Args:
            script: For a replay, the pickle that the study stored.
            home: For a replay, the folder in which the study found the agent's modules.
        """
        entry_point = registry.entry_point_of(name)
        module, _, attribute = entry_point.partition(":")
        is_ours = entry_point.startswith("agentsearch_gym.")
        if module == "__main__" and script is None:
            registry.load_factory(name)  # This raises a clear error if the name is wrong.
            script = ScriptAgent.of(attrgetter(attribute)(sys.modules[module]))
        backup = Backup.among(given)
        modules = list(script.modules) if script else [module]
        modules += [each.partition(":")[0] for each in _functions(given if is_ours else {}, backup)]
        code = _attached_code(modules, _places(folder, home, bool(script)))
        texts = [] if is_ours else [value for value in given.values() if isinstance(value, str)]
        inputs = _inputs(entry_point, given, folder) if is_ours else {}
        if backup and backup.is_ours:
            its_inputs = _inputs(backup.entry_point, backup.parameters, folder)
            inputs |= {_OF_THE_BACKUP + key: each for key, each in its_inputs.items()}
        elif backup:
            texts += [value for value in backup.parameters.values() if isinstance(value, str)]
        return cls(
            entry_point=entry_point,
            parameters=given,
            code=code,
            script=script,
            inputs=inputs,
            named_files=frozenset(watching.name_of(Path(text), Path(code.origin)) for text in texts),
            working_folder=str(Path.cwd()),
            token=uuid.uuid4().hex,
            is_ours=is_ours,
            backup=backup,
        )

    @property
    def functions(self) -> list[str]:
        """The user's functions and classes that its parameters name, each as `module:attribute`."""
        return _functions(self.parameters, self.backup)

    @cached_property
    def runs_users_code(self) -> bool:
        """Whether it may run code of the user's. A saved policy may, since it can name the user's classes."""
        takes_code = self.entry_point == registry.SAVED_POLICY or bool(self.functions)
        return takes_code or not self.is_ours

    @property
    def home(self) -> Path:
        return Path(self.code.origin)

    def with_data(self, names: list[str]) -> "PortableAgent":
        """Return the agent with these files attached to its code, unless they are large."""
        named = [watching.file_named(name, self.home) for name in names]
        files = [file for file in named if file.is_file()]
        if not self.code.files or sum(file.stat().st_size for file in files) > MOST_DATA_SENT:
            return self
        beside = {file for file in files if file.is_relative_to(self.home)}
        modules = {self.home / name for name in self.code.files}
        return replace(self, code=Attachment.of(self.home, modules | beside))

    @contextmanager
    def in_use(self) -> Iterator["LoadedAgent"]:
        """Load the agent in this process. All work with it belongs within the block."""
        if not self.runs_users_code:
            yield _loaded(self)
            return
        with _one_at_a_time:
            loaded = _loaded(self)
            with loaded.surroundings():
                yield loaded


class LoadedAgent:
    """A `PortableAgent` in one process."""

    def __init__(self, agent: PortableAgent) -> None:
        self._agent = agent
        self._home = agent.code.folder()
        at_home = agent.working_folder == agent.code.origin
        self._working_folder = self._home if at_home else Path(agent.working_folder)
        inputs = [Path(each.origin, name) for each in agent.inputs.values() for name in each.files]
        package = agent.entry_point.partition(":")[0].partition(".")[0]
        self.watch = watching.Watch(self._home, package, agent.named_files, inputs)
        self._modules = user_modules.PrivateModules(self.watch.is_users)
        self._is_checked = False  # whether the registry has accepted the parameters, which takes longer than making it

    @cached_property
    def factory(self) -> registry.AgentFactory:
        if not self._agent.runs_users_code:
            return registry.load_factory(self._agent.entry_point)
        importlib.invalidate_caches()
        _seed_shared_generators(0)
        script = self._agent.script
        entry_point = self._agent.entry_point
        with _on_path(self._home, 0):
            factory = registry.as_factory(script.load(), entry_point) if script else registry.load_factory(entry_point)
        self._modules.adopt_imported()
        return factory

    def make(self, seed: int = 0) -> Agent:
        """Make a fresh agent. The seed is for one that draws from the generators that a whole process shares."""
        files = self._input_files()
        own_files = {key: file for key, file in files.items() if not key.startswith(_OF_THE_BACKUP)}
        parameters = self._agent.parameters | own_files
        pairing = registry.pairing_among(parameters, self.factory)
        made = self._make_alone({key: value for key, value in parameters.items() if key not in pairing}, seed)
        backup = self._agent.backup
        if backup and "backup" in pairing:
            its = {key: files.get(_OF_THE_BACKUP + key, value) for key, value in backup.parameters.items()}
            with _on_path(self._home, 0):
                pairing["backup"] = registry.make_agent(backup.entry_point, **its)
        return registry.paired(made, pairing)

    def _make_alone(self, parameters: Parameters, seed: int) -> Agent:
        agent = self._agent
        factory = self.factory
        if not agent.runs_users_code:
            if self._is_checked:
                return factory(**parameters)
            made = registry.make_agent(agent.entry_point, **parameters)
            self._is_checked = True
            return made
        _seed_shared_generators(seed % 2**32)
        if agent.script:
            return factory(**parameters)
        if agent.is_ours and agent.code.files:  # As it is made, it imports a function that a parameter names.
            with _on_path(self._home, 0):
                return registry.make_agent(agent.entry_point, **parameters)
        return registry.make_agent(agent.entry_point, **parameters)

    def _input_files(self) -> dict[str, str]:
        """Return where on this machine the files lie that its parameters name, by parameter."""
        return {key: str(each.folder() / name) for key, each in self._agent.inputs.items() for name in each.files}

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        """Give the agent its modules and its folders, watch it, and then leave the process as it was."""
        with ExitStack() as stack:
            stack.callback(random.setstate, random.getstate())
            stack.callback(np.random.set_state, np.random.get_state())
            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_rng_state, torch.get_rng_state())
            if self._working_folder.is_dir():
                stack.enter_context(chdir(self._working_folder))
            stack.enter_context(_on_path(self._home, len(sys.path)))  # At the end it can shadow nothing.
            stack.enter_context(self._modules.in_place())
            stack.enter_context(self.watch.on())
            yield


_loaded = lru_cache(maxsize=4)(LoadedAgent)


@contextmanager
def _on_path(folder: Path, position: int) -> Iterator[None]:
    entry = f"{folder}{os.sep}"  # The separator tells it from an entry that may be there already.
    sys.path.insert(position, entry)
    try:
        yield
    finally:
        sys.path.remove(entry)


def _places(folder: Path, home: Path | None, for_script: bool) -> list[Path]:
    """List the folders in which an agent's modules may lie, the likeliest first."""
    places = [folder, Path.cwd(), Path(sys.path[0]).absolute()]
    if for_script:  # A script has imported its modules from beside itself.
        places.reverse()
    if home and home.is_dir():
        places.insert(0, home)
    return places


def _attached_code(modules: Collection[str], places: list[Path]) -> Attachment:
    """Attach the modules from the first of the places that has any. Installed modules need not travel."""
    for place in places:
        if files := user_modules.loose_files(modules, place):
            return Attachment.of(place, files)
    return Attachment.of(places[0], [])


def _seed_shared_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def _functions(parameters: Parameters, backup: Backup | None) -> list[str]:
    values = list(parameters.values())
    if backup:
        values += backup.parameters.values()
        if not backup.is_ours:
            values.append(backup.entry_point)
    return list(dict.fromkeys(filter(_names_a_function, values)))


def _names_a_function(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and re.fullmatch(r"[\w.]+:[\w.]+", value) is not None


def _inputs(entry_point: str, parameters: Parameters, folder: Path) -> dict[str, Attachment]:
    """Attach a saved policy, or any other file that a parameter names by a path from the study's folder."""
    found = {}
    for key, value in parameters.items():
        is_policy = (entry_point, key) == (registry.SAVED_POLICY, "path")
        saved = registry.saved_model(str(value), folder) if is_policy else None
        file = path_from(folder, saved or str(value))
        may_name_a_file = is_policy or (isinstance(value, str) and bool(file.suffix))
        if may_name_a_file and is_file(str(file)):
            found[key] = Attachment.of(file.parent, [file])
        elif is_policy:
            raise InputError(f"there is no file {file}")
    return found
