"""Finding the scorer's weights by CMA-ES, from first trials on generated maps of the train split.

| Part | Setting |
|---|---|
| Optimiser | Diagonal CMA-ES from the `cma` package: 120 generations of 24, with a first step size of 0.4 |
| Start | `excess = 1`, `rise = 2`, `course = -1` |
| Problems | 31 fresh ones a generation, at radius 5: 24 from the five families at 32×32, and 7 in dungeons |
| Dungeons | A maze and caves, enlarged to between 112 and 224 cells a side and blended |
| Loss | The mean of log(first-trial cost / optimum) |
| Cut-off | After 12 × optimum + 50 moves, when a trial pays three times the distance left |
| Result | The mean of the search's centres over the last 60 generations |

Seed 0 gives the bundled weights. They were made with cma 4.6, NumPy 2.4 and SciPy 1.17, and versions that draw other
random numbers give other weights.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from agentsearch_gym.agents.learned_lrta import Features, LearnedLRTAStar
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym.errors import InputError
from agentsearch_gym.grid.map import GridMap
from agentsearch_gym.grid.moves import make_movement
from agentsearch_gym.problems.generators.workshop import FAMILIES, Workshop, generate_problem
from agentsearch_gym.problems.problem import Problem, random_problems
from agentsearch_gym.trials import run_trials

GENERATIONS = 120
POPULATION = 24
STEP_SIZE = 0.4
FIRST_GUESS = {"excess": 1, "rise": 2, "course": -1}
SMALL_MAPS = (*FAMILIES, "traps") * 4  # the family of each small map in a generation
DUNGEONS = 7  # in each generation


class Generation(NamedTuple):
    weights: dict[str, list[float]]  # the result, were training to stop here
    loss: float  # the mean over its candidates and problems


def train_weights(seed: int = 0, generations: int = GENERATIONS) -> Iterator[Generation]:
    """Yield the state after each generation. All its candidates play the same problems.

    Losses are noisy, so the weights are the mean of the search's centres over the later half of the generations.
    """
    try:
        import cma
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: pip install 'agentsearch-gym[learn]'") from None

    random = np.random.default_rng(seed)
    options = {
        "popsize": POPULATION,
        "CMA_diagonal": True,
        "verbose": -9,
        "seed": math.nan,  # so that it leaves NumPy's global generator alone
        "randn": lambda *shape: random.standard_normal(shape),
    }
    first_guess = LearnedLRTAStar(weights=FIRST_GUESS).weights.ravel()
    search = cma.CMAEvolutionStrategy(first_guess, STEP_SIZE, options)
    centres = []
    for _ in range(generations):
        candidates = search.ask()
        agents = [LearnedLRTAStar(weights=_by_feature(each)) for each in candidates]
        envs = [GridEnv(scenario=[problem]) for problem in training_problems(random)]
        losses = np.mean([[loss(agent, env) for agent in agents] for env in envs], axis=0)
        search.tell(candidates, losses.round(9).tolist())
        centres.append(np.array(search.result.xfavorite))
        later_half = centres[len(centres) // 2 :]
        yield Generation(weights=_by_feature(np.mean(later_half, axis=0)), loss=float(losses.mean()))


def loss(agent: LearnedLRTAStar, env: GridEnv) -> float:
    """Return the log of a first trial's cost over the optimum. One that is cut off pays thrice for what is left."""
    problem = env.problem
    trial = run_trials(env, agent, max_trials=1, max_moves=int(12 * problem.optimal_cost) + 50)
    walker = env.world.walker
    left = 0 if trial.reached[0] else Problem(problem.map, (walker.x, walker.y), problem.goal).optimal_cost
    return math.log((trial.costs[0] + 3 * left) / problem.optimal_cost)


def training_problems(random: np.random.Generator) -> Iterator[Problem]:
    """Yield one generation's problems. In a dungeon it takes the longest of three."""
    for family in SMALL_MAPS:
        yield generate_problem(family, 32, _key(random), "train")
    for _ in range(DUNGEONS):
        yield max(random_problems(dungeon(random), 3, _key(random)), key=lambda problem: problem.optimal_cost)


def dungeon(random: np.random.Generator) -> GridMap:
    """Blend an enlarged maze with enlarged caves, for the wide local minima that small maps lack. Half are turned."""
    side = int(random.integers(112, 225))
    maze = _enlarged("maze", 2 * int(random.integers(4, 8)) + 1, side, random)
    caves = _enlarged("caves", int(random.integers(20, 64)), side, random)
    rock = random.uniform(0.45, 0.9) * maze + random.uniform(0.2, 0.6) * caves
    angle = random.uniform(0, 90) * random.integers(2)
    rock = ndimage.rotate(rock, angle, order=0, cval=1)
    roughness = random.uniform(0, 0.1)
    noise = random.uniform(0, roughness, rock.shape)
    return GridMap(rock + noise > 0.55, "dungeon")


def _enlarged(family: str, size: int, side: int, random: np.random.Generator) -> NDArray[np.float64]:
    """Return the walls of a map of the train split, enlarged to `side` cells.

    The map is never played, so it need not be checked for being a turned copy of a test map.
    """
    workshop = Workshop.of(family, size, "train", make_movement())._replace(avoids_twins=False)
    blocked = workshop.problem(_key(random)).map.blocked
    return ndimage.zoom(blocked.astype(np.float64), side / size, order=1, mode="nearest")


def _key(random: np.random.Generator) -> int:
    return int(random.integers(2**31))


def _by_feature(vector: NDArray[np.float64]) -> dict[str, list[float]]:
    """Name the weights in a vector. They are rounded, so that the last bits of arithmetic cannot change a move."""
    return dict(zip(Features._fields, vector.reshape(-1, 2).round(3).tolist(), strict=True))
