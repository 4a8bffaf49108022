"""`agentsearch train`: a policy by one of the recipes, or the weights of `learned-lrta`."""

import shlex
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
import typer

from agentsearch_gym.cli import options
from agentsearch_gym.cli.output import INTERRUPTED, console, progress_bar, say
from agentsearch_gym.core.files import write_whole
from agentsearch_gym.errors import InputError, unknown_name, whole_number

_SCORER = "learned-lrta"
_TERRAIN = "AgentSearch/Terrain-v0"
_FLAGS = {  # the flag of each setting, and its default
    "sensing_radius": ("--radius", 5),
    "diagonal_cost": ("--diagonal-cost", "sqrt2"),
    "connectivity": ("--connectivity", 8),
    "slip": ("--slip", 0),
}


def train(
    context: typer.Context,
    environments: Annotated[list[str] | None, typer.Argument(**options.HELP["train"]["environments"])] = None,
    recipe: Annotated[str | None, typer.Option(**options.HELP["train"]["recipe"])] = None,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="Where to save it.")] = Path("policy.zip"),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file if it exists.")] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from this command's checkpoint.")] = False,
    device: Annotated[str, typer.Option(help="Where PyTorch trains, such as cuda.")] = "cpu",
    threads: Annotated[int | None, typer.Option(**options.HELP["train"]["threads"])] = None,
    steps: Annotated[int | None, typer.Option(**options.HELP["train"]["steps"])] = None,
    seed: Annotated[int, typer.Option(help="For the network, its exploration and the maps.")] = 0,
    size: Annotated[int | None, typer.Option(help="Cells a side of generated maps.", show_default="32")] = None,
    scenario: Annotated[str | None, typer.Option(**options.HELP["train"]["scenario"])] = None,
    map_folder: options.MapFolder = None,
    radius: options.Radius = "5",
    line_of_sight: options.LineOfSight = False,
    diagonal_cost: options.DiagonalCost = "sqrt2",
    connectivity: options.Connectivity = 8,
    slip: options.Slip = 0.0,
    max_steps: options.MaxSteps = None,
) -> None:
    """Train a policy, save it, and print the command that compares it with f-LRTA*. Needs the `learn` extra.

    `train learned-lrta` makes that agent's weights instead, as weights.toml, and needs no extra.
    """
    if _SCORER in (environments or []):
        _train_scorer(context)
        return
    from agentsearch_gym.learning.extra import needing_the_learn_extra

    with needing_the_learn_extra():
        from agentsearch_gym.learning.policies.models import check_device
        from agentsearch_gym.learning.training import dagger, ppo
        from agentsearch_gym.learning.training.checkpoints import Journal, Score, checkpoint_of, curve_of

    world = options.world_settings(radius, line_of_sight, diagonal_cost, connectivity, max_steps)
    world |= {"slip": slip} if slip else {}
    ids = [_id_of(name) for name in environments or ([] if scenario is None else ["grid"])]
    recipe = recipe or ("ppo" if _TERRAIN in ids else "belief")
    recipes = {"belief": dagger, "ppo": ppo}
    if not (method := recipes.get(recipe)):
        raise unknown_name("recipe", recipe, recipes)
    usual_steps = dagger.STEPS_FOR_NAMED_IDS if method is dagger and ids else method.USUAL_STEPS
    steps = usual_steps if steps is None else whole_number("steps", steps)
    problems = _problem_settings(ids, size, scenario, map_folder, whole_number("--seed", seed, 0, 2**24 - 1))
    path = _named_file(out, Path("policy.zip"))
    checkpoint = checkpoint_of(path)
    if resume and not checkpoint.is_file():
        raise InputError(f"there is no {checkpoint} to resume from; a training that finishes removes it")
    if checkpoint.exists() and not (resume or overwrite):
        raise InputError(f"{checkpoint} is from an unfinished training; give --resume, --overwrite or another --out")
    _check_free([path, curve_of(path)], overwrite or resume)
    model = method.new_model(ids, seed, check_device(device), threads=threads, **world, **problems)
    arguments = {"recipe": recipe, "ENV": ids, "steps": steps, "seed": seed, "size": size, "scenario": scenario}
    journal = Journal(model, path, arguments | world)
    if resume:
        journal.resume()

    def show(taken: int, total: int, scores: list[Score]) -> None:
        """Move the bar on a terminal, and elsewhere print a line for each point of the curve."""
        update(completed=taken, total=total)
        if lately := journal.note(taken, total, scores):
            update(description=f"steps, {lately}")
            if not console(stderr=True).is_terminal:
                say(f"{taken:,} of {total:,} steps, {journal.seconds:.0f} s: {lately}")

    def finish(how: str) -> None:
        journal.save(path)
        say(f"{how} {model.num_timesteps:,} steps in {journal.seconds:.0f} s, and saved {path}.")
        say("To compare it with f-LRTA* on the test maps, run:")
        print(_comparing_command(path, ids, world))

    try:
        with progress_bar("steps") as update:
            method.train(model, steps, show)
        if method is dagger:
            scores = dagger.choose_play(model, ids, **world, **problems)
            chosen = "draw its actions" if model.policy.draws else "take the likeliest action"
            maps = "its training problems" if "scenario" in problems else "validation maps"
            say(f"SPL on {maps}: {scores['likeliest']:.3f} likeliest, {scores['drawn']:.3f} drawn. It will {chosen}.")
    except KeyboardInterrupt:
        journal.save(checkpoint)
        finish("Interrupted after")
        say("To go on training, repeat this command with --resume.")
        raise typer.Exit(INTERRUPTED) from None
    finish("Trained for")
    checkpoint.unlink(missing_ok=True)


def _train_scorer(context: typer.Context) -> None:
    """Train the weights of `learned-lrta`, which needs no PyTorch and takes few of the command's options."""
    from agentsearch_gym.agents.learned_lrta.training import GENERATIONS, train_weights
    from agentsearch_gym.agents.learned_lrta.weights import as_toml

    values = context.params
    given = {name for name in values if (source := context.get_parameter_source(name)) and source.name != "DEFAULT"}
    if given - {"environments", "out", "overwrite", "seed"} or len(values["environments"]) > 1:
        raise InputError(f"{_SCORER} draws its own problems, and takes only --out, --overwrite and --seed")
    seed = whole_number("--seed", values["seed"], 0, 2**24 - 1)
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


def _id_of(name: str) -> str:
    ids = {each.name.lower(): each.id for each in gym.registry.values() if each.namespace == "AgentSearch"}
    short = name.rpartition("/")[2].removesuffix("-v0").lower()
    del ids["graph"]
    if short == "graph":
        raise InputError("policies train on grids and terrain, not on graphs")
    if short not in ids:
        raise unknown_name("environment", name, ids)
    return ids[short]


def _problem_settings(
    ids: list[str], size: int | None, scenario: str | None, map_folder: str | None, seed: int
) -> dict[str, Any]:
    if "AgentSearch/Grid-v0" not in ids:
        if scenario is not None:
            raise InputError("--scenario goes with grid, not with generated maps")
        return {} if size is None else {"size": size}
    if len(ids) > 1 or size is not None:
        raise InputError("grid plays the problems of --scenario, so it goes with neither --size nor generated maps")
    from agentsearch_gym.problems.loader import Source

    listed = Source(scenario, map_folder=map_folder).offer(1000, seed).problems
    # A belief is kept while the problem stays, so a lone problem would have a single first trial.
    return {"scenario": [listed[0]] * 2 if len(listed) == 1 else listed}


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


def _comparing_command(path: Path, ids: list[str], world: dict[str, Any]) -> str:
    words = ["agentsearch", "evaluate", f"./{path}" if str(path).startswith("-") else str(path)]
    if _TERRAIN in ids:  # the suite has no costs, and not all of the usual rivals play on terrain
        words += ["--on", "terrain", "--against", "flrta:lookahead=10", "--against", "dalss-lrta:lookahead=10"]
    words += ["--on", "doors"] * ("AgentSearch/Doors-v0" in ids)
    for name, (flag, usual) in _FLAGS.items():
        if world.get(name, usual) != usual:
            words += [flag, "all" if world[name] is None else str(world[name])]
    return shlex.join(words + ["--line-of-sight"] * world["line_of_sight"])
