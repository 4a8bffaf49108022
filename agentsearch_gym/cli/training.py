"""The work of `agentsearch train` for a policy. Importing this needs the `learn` extra."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from agentsearch_gym.cli.output import INTERRUPTED, console, progress_bar, say
from agentsearch_gym.errors import InputError, unknown_name, whole_number
from agentsearch_gym.learning.policies.models import check_device
from agentsearch_gym.learning.training import dagger, ppo
from agentsearch_gym.learning.training.checkpoints import Journal, Score, checkpoint_of, curve_of
from agentsearch_gym.problems.loader import Source

_RECIPES = {"belief": dagger, "ppo": ppo}
_GRID, _TERRAIN, _DOORS = "AgentSearch/Grid-v0", "AgentSearch/Terrain-v0", "AgentSearch/Doors-v0"
_FLAGS = {  # the flag of each setting, and its default
    "sensing_radius": ("--radius", 5),
    "diagonal_cost": ("--diagonal-cost", "sqrt2"),
    "connectivity": ("--connectivity", 8),
    "slip": ("--slip", 0),
}


@dataclass(kw_only=True)
class Training:
    """A training as the command's options describe it. Making one checks them, and fills in the defaults.

    Attributes:
        ids: The environments to train on; none, for the recipe's usual mix.
        world: The settings of those environments.
    """

    ids: list[str]
    recipe: str | None
    steps: int | None
    seed: int
    size: int | None
    scenario: str | None
    map_folder: str | None
    world: dict[str, Any]

    def __post_init__(self) -> None:
        if not self.recipe:
            self.recipe = "ppo" if _TERRAIN in self.ids else "belief"
        if self.recipe not in _RECIPES:
            raise unknown_name("recipe", self.recipe, _RECIPES)
        self._method = _RECIPES[self.recipe]
        if self.steps is not None:
            self.steps = whole_number("steps", self.steps)
        elif self._method is dagger and self.ids:
            self.steps = dagger.STEPS_FOR_NAMED_IDS
        else:
            self.steps = self._method.USUAL_STEPS
        self._problems = self._problem_settings()

    def _problem_settings(self) -> dict[str, Any]:
        if _GRID not in self.ids:
            if self.scenario is not None:
                raise InputError("--scenario goes with grid, not with generated maps")
            return {} if self.size is None else {"size": self.size}
        if len(self.ids) > 1 or self.size is not None:
            raise InputError("grid plays the problems of --scenario, so it goes with neither --size nor generated maps")
        listed = Source(self.scenario, map_folder=self.map_folder, offers_graphs=False).offer(1000, self.seed).problems
        # A belief is kept while the problem stays, so a lone problem would have a single first trial.
        return {"scenario": [listed[0]] * 2 if len(listed) == 1 else listed}

    @staticmethod
    def files_beside(path: Path) -> list[Path]:
        """Return the files that a finished training leaves: the policy, and its learning curve."""
        return [path, curve_of(path)]

    @staticmethod
    def check_checkpoint(path: Path, resume: bool, overwrite: bool) -> None:
        checkpoint = checkpoint_of(path)
        if resume and not checkpoint.is_file():
            raise InputError(f"there is no {checkpoint} to resume from; a training that finishes removes it")
        if checkpoint.exists() and not (resume or overwrite):
            raise InputError(
                f"{checkpoint} is from an unfinished training; give --resume, --overwrite or another --out"
            )

    def run(self, path: Path, resume: bool, device: str, threads: int | None) -> None:
        """Train and save. After Ctrl-C, save what there is, with a checkpoint to go on from."""
        settings = self.world | self._problems
        model = self._method.new_model(self.ids, self.seed, check_device(device), threads=threads, **settings)
        journal = Journal(model, path, self._arguments)
        if resume:
            journal.resume()
        try:
            self._train(model, journal)
            if self._method is dagger:
                self._choose_how_to_play(model)
        except KeyboardInterrupt:
            journal.save(checkpoint_of(path))
            self._save(model, journal, path, "Interrupted after")
            say("To go on training, repeat this command with --resume.")
            raise typer.Exit(INTERRUPTED) from None
        self._save(model, journal, path, "Trained for")
        checkpoint_of(path).unlink(missing_ok=True)

    @property
    def _arguments(self) -> dict[str, Any]:
        """What a resumed training must repeat."""
        arguments = {"recipe": self.recipe, "ENV": self.ids, "steps": self.steps, "seed": self.seed}
        return arguments | {"size": self.size, "scenario": self.scenario} | self.world

    def _train(self, model: Any, journal: Journal) -> None:
        """Move a bar on a terminal, and elsewhere print a line for each point of the curve."""
        with progress_bar("steps") as update:

            def show(taken: int, total: int, scores: list[Score]) -> None:
                update(completed=taken, total=total)
                lately = journal.note(taken, total, scores)
                if lately:
                    update(description=f"steps, {lately}")
                if lately and not console(stderr=True).is_terminal:
                    say(f"{taken:,} of {total:,} steps, {journal.seconds:.0f} s: {lately}")

            self._method.train(model, self.steps, show)

    def _choose_how_to_play(self, model: Any) -> None:
        scores = dagger.choose_play(model, self.ids, **self.world, **self._problems)
        chosen = "draw its actions" if model.policy.draws else "take the likeliest action"
        maps = "its training problems" if "scenario" in self._problems else "validation maps"
        say(f"SPL on {maps}: {scores['likeliest']:.3f} likeliest, {scores['drawn']:.3f} drawn. It will {chosen}.")

    def _save(self, model: Any, journal: Journal, path: Path, how: str) -> None:
        journal.save(path)
        say(f"{how} {model.num_timesteps:,} steps in {journal.seconds:.0f} s, and saved {path}.")
        say("To compare it with f-LRTA* on the test maps, run:")
        print(self._comparing_command(path))

    def _comparing_command(self, path: Path) -> str:
        words = ["agentsearch", "evaluate", f"./{path}" if str(path).startswith("-") else str(path)]
        if _TERRAIN in self.ids:  # The suite has no costs, and not all of the usual rivals play on terrain.
            words += ["--on", "terrain", "--against", "flrta:lookahead=10", "--against", "dalss-lrta:lookahead=10"]
        if _DOORS in self.ids:
            words += ["--on", "doors"]
        for name, (flag, usual) in _FLAGS.items():
            value = self.world.get(name, usual)
            if value != usual:
                words += [flag, "all" if value is None else str(value)]
        if self.world["line_of_sight"]:
            words.append("--line-of-sight")
        return shlex.join(words)
