"""Histories as Minari datasets. A dataset holds its own problems, so its environment can be made on any machine."""

import base64
import io
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.envs.vector_env import check_memory
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.learning.histories.runs import Run, bytes_a_row, replay
from agentsearch_gym.problems.scenario import Scenario

_LAYERS = ("blocked", "costs", "doors")


class RecordedEnv(GridEnv):
    """What Minari's `recover_environment` makes. Stored datasets name this class, so it must keep its path.

    `problems` is an .npz file in base 64, with a scenario's rows, its maps' names, and the `_LAYERS` of each map.
    """

    def __init__(self, problems: str, **settings: Any) -> None:
        with np.load(io.BytesIO(base64.b64decode(problems))) as stored:
            rows, names = stored["rows"], stored["names"].tolist()
            layers = [{each: stored.get(f"{each}{number}") for each in _LAYERS} for number in range(len(names))]
        maps = [GridMap(name=name, **arrays) for name, arrays in zip(names, layers, strict=True)]
        super().__init__(scenario=Scenario(maps, rows, "recorded"), **settings)


def write_dataset(dataset_id: str, env: GridEnv, settings: dict[str, Any], agent: str, runs: Iterable[Run]) -> Path:
    """Write runs as they come, into a hidden folder that takes the dataset's name once it is whole. Return its path.

    `settings` are those that the environment was made with, and `agent` names the agent.
    """
    try:
        import h5py  # noqa: F401
        import minari
        from minari.dataset.minari_dataset import parse_dataset_id
        from minari.dataset.minari_storage import MinariStorage
        from minari.namespace import create_namespace, list_local_namespaces
        from minari.storage import get_dataset_path
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: pip install 'agentsearch-gym[minari]'") from None
    try:
        namespace = parse_dataset_id(dataset_id)[0]
    except (TypeError, ValueError):
        message = f"{dataset_id!r} is not an id like mine/flrta-v0, with two letters or more before a /"
        raise InputError(message) from None
    if (folder := Path(get_dataset_path(dataset_id))).exists():
        raise InputError(f"{folder} exists already; give the dataset another name or version")
    with tempfile.TemporaryDirectory(prefix=".", dir=get_dataset_path()) as hidden:
        (draft := Path(hidden, "dataset")).mkdir()
        spaces = env.observation_space, env.action_space
        storage = MinariStorage.new(draft / "data", *spaces, _spec(env, settings), "hdf5", jpeg_encoding=False)
        about = {"dataset_id": dataset_id, "algorithm_name": agent, "requirements": ["agentsearch-gym"]}
        storage.update_metadata(about | {"minari_version": minari.__version__})
        storage.update_episodes(minari.data_collector.EpisodeBuffer(**each) for each in _episodes(env, runs))
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        draft.rename(folder)  # which fails if another process has made a dataset there meanwhile
    return folder


def _spec(env: GridEnv, settings: dict[str, Any]) -> EnvSpec:
    scenario, packed = Scenario.of(env.source.problems), io.BytesIO()  # type: ignore[union-attr]
    layers = {f"{each}{number}": getattr(on, each) for number, on in enumerate(scenario.maps) for each in _LAYERS}
    present = {name: layer for name, layer in layers.items() if layer is not None}
    np.savez_compressed(packed, rows=scenario.rows, names=[each.name for each in scenario.maps], **present)
    plain = {name: np.asarray(value).item() for name, value in settings.items() if name not in ("costs", "map_folder")}
    arguments = plain | {"problems": base64.b64encode(packed.getvalue()).decode()}
    return EnvSpec("AgentSearch/Recorded-v0", f"{__name__}:RecordedEnv", disable_env_checker=True, kwargs=arguments)


def _episodes(env: GridEnv, runs: Iterable[Run]) -> Iterator[dict[str, Any]]:
    """Yield the fields of an `EpisodeBuffer` for each trial. Only one trial's observations are held at a time."""
    for problem, run_seed, moves, lengths in runs:
        check_memory(int(lengths.max(initial=0)) * bytes_a_row(env), f"a trial of problem {problem}")
        for trial, part in enumerate(np.split(moves, np.cumsum(lengths))[:-1]):
            seed = run_seed if trial == 0 else None
            steps = replay(env, [Run(problem, seed, part, lengths[trial : trial + 1])])
            numbers = {"problem": np.full(len(part) + 1, problem), "trial": np.full(len(part) + 1, trial)}
            yield {
                "seed": seed,
                "options": {"problem": problem},
                "observations": steps.observations,
                "actions": steps.actions,
                "rewards": steps.rewards,
                "terminations": steps.terminated,
                "truncations": steps.truncated,
                "infos": numbers | {"action_mask": steps.action_masks.astype(np.int8)},
            }
