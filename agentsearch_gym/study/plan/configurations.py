"""From a study's `agents` and its sweeps to the list of what is run on each problem, and the labels on that list."""

import hashlib
import inspect
import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.registry import PAIRING, SAVED_POLICY, AgentFactory, parse_agent
from agentsearch_gym.errors import InputError, true_or_false, unknown_name
from agentsearch_gym.learning.policies.backup import USUAL_PATIENCE, BackedPolicy
from agentsearch_gym.learning.policies.policy import Policy
from agentsearch_gym.problems.loader import leading_source
from agentsearch_gym.study.plan.run_settings import SETTINGS, RunSettings
from agentsearch_gym.study.plan.study_file import StudyKeys, as_list
from agentsearch_gym.study.store.columns import Parameters, Value
from agentsearch_gym.study.store.keys import AgentRecord, digest_of
from agentsearch_gym.study.user_code.portable import PortableAgent
from agentsearch_gym.trials.run import AUTO

MOST_CONFIGURATIONS = 1000
_ENTRY_KEYS = ("agent", "label", "vouched")

Keys = Mapping[str, object]


@dataclass(frozen=True)
class Configuration:
    """One agent under one choice of the settings, with what was learned about it by making it once.

    Attributes:
        record: Its description. The plan adds the label, settings, information and the hash of this package's source.
        files: The hashes of the user's files that it has read so far.
        on_trust: Whether, in a study with a fair report, it has no step limit only because it claims to converge.
        vouched: Whether the user trusts its stored runs, so that it is never played only to check it.
    """

    agent: PortableAgent
    record: AgentRecord
    counters: tuple[str, ...]
    spaces: tuple[str, ...]
    converges: bool
    is_policy: bool
    files: dict[str, str]
    label: str = ""
    settings: RunSettings = field(default_factory=RunSettings)
    on_trust: bool = False
    vouched: bool = False


def configurations(keys: StudyKeys, folder: Path, circling: Collection[str]) -> list[Configuration]:
    """Expand every sweep, and make each agent once, so that a fault in any stops the study before it starts.

    Args:
        circling: The labels of agents that were on trust and walked in circles. They get a policy's step limit.
    """
    common = {"sensing_radius": leading_source(keys.scenario).usual_radius} | (keys.model_extra or {})
    count = sum(_size_of_sweep(common | entry) for entry in keys.agents)
    if count > MOST_CONFIGURATIONS:
        raise InputError(f"the sweeps give {count:,} combinations of agent and settings, over {MOST_CONFIGURATIONS:,}")
    found: dict[tuple[str, RunSettings], Configuration] = {}
    recipes: dict[str, str] = {}
    for entry in keys.agents:
        overrides = {key: values for key, values in entry.items() if key in SETTINGS}
        vouched = true_or_false("vouched", entry.get("vouched", False))
        for label, made in _agents_of(entry, folder):
            shared = without_seed(label)
            if recipes.setdefault(shared, made.record.recipe_digest) != made.record.recipe_digest:
                raise InputError(f"two different agents have the label {shared!r}")
            for written in _sweep(common | overrides):
                asked = RunSettings.checked(written)
                if label in circling and asked.max_episode_steps is None:
                    asked = replace(asked, max_episode_steps=AUTO)
                on_trust = keys.report == "fair" and made.converges and asked.max_episode_steps is None
                settings = asked.for_agent(made.converges)
                configuration = replace(made, label=label, settings=settings, on_trust=on_trust, vouched=vouched)
                if found.setdefault((label, settings), configuration).record.digest != made.record.digest:
                    raise InputError(f"two different agents have the label {label!r}")
    return list(found.values())


def _agents_of(entry: Keys, folder: Path) -> Iterator[tuple[str, Configuration]]:
    """Yield an entry's agents with their labels. Its keys other than settings are the agent's parameters."""
    specs = as_list(entry.get("agent"))
    label = entry.get("label")
    if not specs or not all(isinstance(each, str) for each in specs) or not isinstance(label, str | None):
        raise InputError(f'an agent\'s table needs agent = "NAME", and any label as text, but it is {entry!r:.80}')
    in_table = {key: values for key, values in entry.items() if key not in (*_ENTRY_KEYS, *SETTINGS)}
    for chosen in _sweep(in_table):
        swept = {key: chosen[key] for key in chosen if len(as_list(in_table[key])) > 1}
        made = [_made(each, label, in_table, chosen, folder) for each in specs]
        if len(made) > 1:
            yield from _as_seeds(made, label, swept)
        elif label:
            yield _written(label, swept), made[0]
        elif chosen:
            yield _written(parse_agent(specs[0], folder)[0], made[0].agent.parameters), made[0]
        else:
            yield specs[0].strip(), made[0]


def _as_seeds(made: list[Configuration], label: str | None, swept: Parameters) -> Iterator[tuple[str, Configuration]]:
    """Number the results of several trainings. The number is not passed to the agent, which plays as it does alone."""
    first = made[0].agent
    are_policies = all(each.is_policy for each in made)
    if not label:
        raise InputError('a list of seeds needs a label, as in { agent = ["a.zip", "b.zip"], label = "mine" }')
    for seed, each in enumerate(made):
        agent = each.agent
        if "seed" in agent.parameters:
            raise InputError(f"{label}: the agents in the list are its seeds, so it cannot take a seed as well")
        differing = agent.parameters.items() ^ first.parameters.items()
        only_files_differ = all(isinstance(value, str) for _, value in differing)
        is_same_agent = are_policies or agent.entry_point == first.entry_point
        if not (is_same_agent and only_files_differ):
            raise InputError(
                f"{label}: a list holds the seeds of one agent, which differ only in their files; "
                "give other agents entries of their own"
            )
        parameters = each.record.parameters | {"seed": seed}
        numbered = replace(each.record, recipe_digest=digest_of(label, swept), parameters=parameters)
        yield _written(label, swept | {"seed": seed}), replace(each, record=numbered)


def _made(spec: str, label: str | None, in_table: Keys, chosen: Parameters, folder: Path) -> Configuration:
    """Make an agent once, with the values `chosen` from the sweeps in its table, and say what that shows."""
    name, in_spec = parse_agent(spec, folder)
    agent = PortableAgent.named(name, in_spec | chosen, folder)
    with agent.in_use() as loaded:
        try:
            _check_keys(name, loaded.factory, in_spec, in_table)
            made = loaded.make()
        except Exception as error:
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            cause = cause.removeprefix(f"{agent.entry_point}: ")
            raise InputError(cause if cause.startswith("cannot load") else f"{name}: {cause}") from error
        files = dict(loaded.watch.files)
        configuration = Configuration(
            agent=agent,
            record=_record_of(made, name, label, agent, loaded.factory),
            counters=tuple(made.counters),
            spaces=tuple(made.spaces),
            converges=made.converges,
            is_policy=isinstance(made, Policy | BackedPolicy),
            files=files,
        )
    return replace(configuration, agent=agent.with_data(list(files)))  # Reading them here is no longer watched.


def _record_of(made: Agent, name: str, label: str | None, agent: PortableAgent, factory: AgentFactory) -> AgentRecord:
    defaults = default_parameters(factory)
    typed_name = str(agent.parameters["path"]) if agent.entry_point == SAVED_POLICY else name
    algorithm = _printed_name(made, typed_name)
    if isinstance(made, BackedPolicy) and agent.backup:
        algorithm = f"{_printed_name(made.policy, typed_name)} + {_printed_name(made.backup, agent.backup.name)}"
        if lookahead := getattr(made.backup, "lookahead", None):  # Papers always give it.
            algorithm += f"({lookahead})"
        # A report's names add what is not the default, so the default is the backup that this name already tells.
        is_told = agent.backup.parameters.keys() <= {"lookahead"}
        told = agent.parameters["backup"] if is_told else agent.backup.name
        defaults = {"backup": told, "patience": USUAL_PATIENCE} | defaults
    digest, recipe_digest = _digest_and_recipe(agent, factory, defaults)
    return AgentRecord(
        agent=name,
        algorithm=label or algorithm,
        entry_point=agent.entry_point,
        script=agent.script.digest if agent.script else None,
        given=agent.parameters,
        parameters=defaults | agent.parameters,
        defaults=defaults,
        real_time=made.real_time,
        agent_centered=made.agent_centered,
        digest=digest,
        recipe_digest=recipe_digest,
    )


def _printed_name(made: Agent, typed_name: str) -> str:
    return str(vars(type(made)).get("printed_name") or typed_name)  # A subclass does not inherit its base's name.


def default_parameters(factory: AgentFactory) -> Parameters:
    """Return those of a factory's defaults that a table of results can hold."""
    declared = inspect.signature(factory).parameters.values()
    return {each.name: each.default for each in declared if isinstance(each.default, Value)}


def _digest_and_recipe(agent: PortableAgent, factory: AgentFactory, defaults: Parameters) -> tuple[str, str]:
    """A file that a parameter names counts by its content. To this package's agents, 10.0 is the same as 10."""
    files = {key: hashlib.sha256(*each.files.values()).hexdigest() for key, each in agent.inputs.items()}
    deciding = defaults | agent.parameters | files
    if agent.is_ours:
        deciding |= {key: int(each) for key, each in deciding.items() if isinstance(each, float) and each.is_integer()}
    source = f"{factory.__module__}:{factory.__qualname__}" if inspect.isclass(factory) else agent.entry_point
    script = agent.script.digest if agent.script else None
    return digest_of(source, script, deciding), digest_of(source, script, deciding | {"seed": None})


def _check_keys(name: str, factory: AgentFactory, in_spec: Keys, in_table: Keys) -> None:
    accepted = inspect.signature(factory).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in accepted.values())
    for key in (*in_spec, *in_table):
        if key in in_spec and key in in_table:
            raise InputError(f"{key} is given twice")
        if key in SETTINGS and key not in accepted:
            raise InputError(f'{key} is a setting, so write it beside the agent: {{ agent = "{name}", {key} = ... }}')
        if key not in (*accepted, *PAIRING) and not takes_any:
            raise unknown_name(f"key for {name}", key, [*accepted, *SETTINGS, "label", "vouched"])
    for key, values in in_table.items():
        if not all(isinstance(value, Value) for value in as_list(values)):
            raise InputError(f"{key} must be a number, text, true or false, or a list of these to sweep")


def _size_of_sweep(keys: Keys) -> int:
    return math.prod(len(as_list(values)) for values in keys.values())


def _sweep(keys: Keys) -> Iterator[Parameters]:
    lists = {key: as_list(values) for key, values in keys.items()}
    for key, values in lists.items():
        if not values:
            raise InputError(f"{key} is an empty list")
    return (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))


def _written(name: str, parameters: Keys) -> str:
    values = {key: value if isinstance(value, str) else str(value).lower() for key, value in parameters.items()}
    backup = values.get("backup", "")
    if "," in backup and not backup.startswith("("):
        values["backup"] = f"({backup})"
    listed = ",".join(f"{key}={value}" for key, value in values.items())
    return f"{name}:{listed}" if listed else name


def find_labels(name: str, labels: Collection[str]) -> list[str]:
    """Return every label that has this name and these parameters, such as all lookaheads or all seeds of `flrta`.

    A label that is exactly `name` comes first. If nothing matches, `name` is refused.
    """
    agent, parameters = _parsed(name)
    parsed = {label: _parsed(label) for label in labels}
    alike = {label for label, (other, its) in parsed.items() if other == agent and parameters.items() <= its.items()}
    matches = [label for label in parsed if label in alike or without_seed(label) == name]
    if not matches:
        raise unknown_name("agent of this study", name, parsed)
    return sorted(matches, key=lambda label: label != name)


def find_label(name: str, labels: Collection[str]) -> str:
    """Take a label as it stands, or any part of its parameters that only one agent has, such as `flrta`."""
    matches = find_labels(name, labels)
    if len(matches) > 1 and matches[0] != name:
        raise unknown_name("agent of this study", name, matches)
    return matches[0]


def without_seed(label: str) -> str:
    """Turn `pra:seed=1,k=4` into `pra:k=4`, and `random:seed=1` into `random`."""
    seed = r"\s*seed\s*=\s*[^,\s]+"
    return re.sub(rf"(?<=[:,]){seed}\s*,\s*|[:,]{seed}(?![^,\s]|\s*,)", "", label)


def _parsed(label: str) -> tuple[str, dict[str, object]]:
    with suppress(InputError):
        return parse_agent(label)
    return label, {}
