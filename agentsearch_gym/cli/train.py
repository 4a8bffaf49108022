"""`agentsearch train`: a policy by one of the recipes, or the weights of `learned-lrta`."""

import shlex
import tempfile
import time
from pathlib import Path
from typing import Annotated

import gymnasium as gym
import typer

from agentsearch_gym.cli import options
from agentsearch_gym.cli.output import console, progress_bar, say
from agentsearch_gym.core.files import write_whole
from agentsearch_gym.errors import InputError, unknown_name, whole_number

_SCORER = "learned-lrta"
_LARGEST_SEED = 2**24 - 1


def train(
    context: typer.Context,
    environments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="ENV",
            help="Ids such as AgentSearch/Rooms-v0, or just rooms, maze, caves, traps, random, doors or grid.",
            show_default="a mix of the plain families; rooms traps for ppo",
        ),
    ] = None,
    recipe: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="belief: imitate a planner, from the agent's own map. ppo: MaskablePPO on its window.",
            show_default="belief; ppo on terrain",
        ),
    ] = None,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="Where to save it.")] = Path("policy.zip"),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file if it exists.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from this command's checkpoint.")] = False,
    device: Annotated[str, typer.Option(help="Where PyTorch trains, such as cuda.")] = "cpu",
    threads: Annotated[
        int | None, typer.Option(help="The most threads. Any number gives the same policy.", show_default="every core")
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(help="Steps of experience.", show_default="8,000,000; 2,000,000 with ENV, --scenario or ppo"),
    ] = None,
    seed: Annotated[int, typer.Option(help="For the network, its exploration and the maps.")] = 0,
    size: Annotated[int | None, typer.Option(help="Cells a side of generated maps.", show_default="32")] = None,
    scenario: Annotated[
        str | None, typer.Option(metavar="MAP or SCEN", help="Train on these problems, in Grid-v0.")
    ] = None,
    map_folder: options.MapFolder = None,
    radius: options.Radius = "5",
    line_of_sight: options.LineOfSight = False,
    diagonal_cost: options.DiagonalCost = "sqrt2",
    connectivity: options.Connectivity = 8,
    slip: options.Slip = 0.0,
    max_steps: options.MaxSteps = None,
) -> None:
    """Train a policy, save it, and print the command that compares it with f-LRTA*. Needs the `learn` extra.

    `train learned-lrta` makes that agent's weights instead, as weights.toml, and takes few of the options.
    """
    if _SCORER in (environments or []):
        _train_scorer(context)
        return
    from agentsearch_gym.learning.extra import needing_the_learn_extra

    with needing_the_learn_extra():
        from agentsearch_gym.cli.training import Training

    world = options.world_settings(radius, line_of_sight, diagonal_cost, connectivity, max_steps)
    training = Training(
        ids=_ids_of(environments, scenario),
        recipe=recipe,
        steps=steps,
        seed=whole_number("--seed", seed, 0, _LARGEST_SEED),
        size=size,
        scenario=scenario,
        map_folder=map_folder,
        world=options.with_slip(world, slip),
    )
    path = _named_file(out, Path("policy.zip"))
    training.check_checkpoint(path, resume, overwrite)
    _check_free(training.files_beside(path), overwrite or resume)
    training.run(path, resume, device, threads)


def _train_scorer(context: typer.Context) -> None:
    """Train the weights of `learned-lrta`, which takes few of the command's options."""
    from agentsearch_gym.agents.learned_lrta.training import GENERATIONS, train_weights
    from agentsearch_gym.agents.learned_lrta.weights import as_toml

    values = context.params
    sources = {name: context.get_parameter_source(name) for name in values}
    given = {name for name, source in sources.items() if source and source.name != "DEFAULT"}
    if given - {"environments", "out", "overwrite", "seed"} or len(values["environments"]) > 1:
        raise InputError(f"{_SCORER} draws its own problems, and takes only --out, --overwrite and --seed")
    seed = whole_number("--seed", values["seed"], 0, _LARGEST_SEED)
    usual = Path("weights.toml")
    path = _named_file(Path(values["out"]) if "out" in given else usual, usual)
    if "," in str(path):
        raise InputError(f"{path}: a comma would end weights= in the agent's name; give --out a path without one")
    _check_free([path], values["overwrite"])
    began = time.perf_counter()
    with progress_bar("generations", total=GENERATIONS) as update:
        for done, latest in enumerate(train_weights(seed, GENERATIONS), 1):
            update(completed=done, description=f"generations, loss {latest.loss:.3f}")
            if not console(stderr=True).is_terminal and done % 10 == 0:
                say(f"{done} of {GENERATIONS} generations, {time.perf_counter() - began:.0f} s: loss {latest.loss:.3f}")
    write_whole(path, as_toml(latest.weights, f"Made by: agentsearch train {_SCORER} --seed {seed}"))
    say(f"Trained for {time.perf_counter() - began:.0f} s, and saved {path}. To compare it with f-LRTA*, run:")
    print(shlex.join(["agentsearch", "evaluate", f"{_SCORER}:weights={path}"]))


def _ids_of(environments: list[str] | None, scenario: str | None) -> list[str]:
    """Return the ids to train on. None at all stands for the recipe's usual mix."""
    if not environments and scenario is not None:
        return [_id_of("grid")]
    return [_id_of(name) for name in environments or []]


def _id_of(name: str) -> str:
    ids = {each.name.lower(): each.id for each in gym.registry.values() if each.namespace == "AgentSearch"}
    short = name.rpartition("/")[2].removesuffix("-v0").lower()
    del ids["graph"]
    if short == "graph":
        raise InputError("policies train on grids and terrain, not on graphs")
    if short not in ids:
        raise unknown_name("environment", name, ids)
    return ids[short]


def _named_file(out: Path, usual: Path) -> Path:
    """Return the file that --out names, with the suffix of the usual one."""
    if out.is_dir():
        raise InputError(f"{out} is a folder; give --out a file, such as {out / usual}")
    return out if out.suffix.lower() == usual.suffix else out.with_name(out.name + usual.suffix)


def _check_free(files: list[Path], overwrite: bool) -> None:
    """Make sure before the training that these files of one folder can be saved, and would replace nothing unasked."""
    for file in files:
        if file.exists() and not (overwrite and file.is_file()):
            raise InputError(f"{file} exists; give another --out, or --overwrite")
    files[0].parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=files[0].parent).close()
