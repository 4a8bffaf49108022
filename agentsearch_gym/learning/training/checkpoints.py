"""How a training is going, and what it leaves beside its policy: a learning curve, and a checkpoint until it ends.

The curve has up to 50 points, each with the episodes that ended since the last one. A checkpoint is the model at every
fifth point. It holds no examples or environments, so a resumed training differs from an unbroken one.
"""

import io
import json
import time
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO

from agentsearch_gym.core.files import write_whole
from agentsearch_gym.envs.provenance import note_steps
from agentsearch_gym.errors import InputError

POINTS = 50
POINTS_A_CHECKPOINT = 5
_HEADER = "steps,seconds,episodes,solved,spl"

Score = tuple[bool, float]
"""Whether an episode was solved, and its SPL."""

Progress = Callable[[int, int, list[Score]], object]
"""Called with the steps taken, the steps in all, and the scores of the episodes that have ended since the last call."""


def score(solved: bool, distance: float, optimal_cost: float) -> Score:
    if not solved:
        return False, 0.0
    if distance == 0:  # it began on the goal
        return True, 1.0
    return True, float(optimal_cost / distance)


def checkpoint_of(out: Path) -> Path:
    return out.with_suffix(".checkpoint.zip")


def curve_of(out: Path) -> Path:
    return out.with_suffix(".curve.csv")


class Journal:
    """Keeps a training's files up to date. The model holds its `arguments` and its curve, so a checkpoint does too."""

    def __init__(self, model: MaskablePPO, out: Path, arguments: Mapping[str, object]) -> None:
        self.model = model
        self.out = out
        self.record: dict[str, Any] = {"arguments": json.loads(json.dumps(arguments)), "curve": []}
        vars(model)["agentsearch_training"] = self.record
        self._began = time.perf_counter()
        self._scores: list[Score] = []  # since the curve's latest point

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    def resume(self) -> None:
        """Load the checkpoint's weights, optimizer and steps into the model, without running any code from the file."""
        path = checkpoint_of(self.out)
        try:
            with zipfile.ZipFile(path) as archive:
                data = json.loads(archive.read("data"))
                record = data["agentsearch_training"]
                self._check_arguments(record["arguments"], path)
                self.model.policy.load_state_dict(_tensors_in(archive, "policy.pth"))
                self.model.policy.optimizer.load_state_dict(_tensors_in(archive, "policy.optimizer.pth"))
            self.model.num_timesteps = int(data["num_timesteps"])
            self.record["curve"] = record["curve"]
            if record["curve"]:
                _, seconds_so_far, *_ = record["curve"][-1]
                self._began -= seconds_so_far
        except InputError:
            raise
        except Exception as error:  # a damaged file can raise anything
            raise InputError(f"{path} is not a whole checkpoint: {type(error).__name__}: {error!s:.80}") from error

    def _check_arguments(self, earlier: Mapping[str, object], path: Path) -> None:
        """Refuse a checkpoint that was trained with other arguments."""
        now = self.record["arguments"]
        differing = [name for name, value in earlier.items() if now.get(name) != value]
        if differing:
            raise InputError(f"{path} was trained with another {' and '.join(differing)}; repeat its command")

    def note(self, steps: int, total: int, scores: list[Score]) -> str | None:
        """Add a point to the curve if one is due, and then return it in words."""
        curve = self.record["curve"]
        self._scores += scores
        steps_at_last_point = curve[-1][0] if curve else 0
        if steps * POINTS // total == steps_at_last_point * POINTS // total:
            return None
        episodes = len(self._scores)
        solved, spl = None, None
        if episodes:
            solved, spl = np.mean(self._scores, axis=0).round(4).tolist()
        self._scores.clear()
        curve.append([steps, round(self.seconds, 1), episodes, solved, spl])
        lines = [",".join("" if value is None else str(value) for value in point) for point in curve]
        write_whole(curve_of(self.out), "\n".join([_HEADER, *lines, ""]))
        if len(curve) % POINTS_A_CHECKPOINT == 0:
            self.save(checkpoint_of(self.out))
        return f"{solved:.0%} solved lately, SPL {spl:.2f}" if episodes else "no episode has ended lately"

    def save(self, path: Path) -> None:
        """Save the model, with a whole record of its training maps.

        The command trains only in the model's own environments, so they account for all its steps, resumed or not.
        """
        note_steps(self.model.observation_space, self.model.num_timesteps)
        saved = io.BytesIO()
        self.model.save(saved)
        write_whole(path, saved.getvalue())


def _tensors_in(archive: zipfile.ZipFile, name: str) -> dict[str, Any]:
    tensors: dict[str, Any] = torch.load(io.BytesIO(archive.read(name)), "cpu", weights_only=True)
    return tensors
