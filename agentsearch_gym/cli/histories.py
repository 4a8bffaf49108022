"""`agentsearch histories`: an agent's trials as a Minari dataset."""

from functools import partial
from typing import Annotated

import typer

from agentsearch_gym.cli import options, output
from agentsearch_gym.core.digits import counted
from agentsearch_gym.errors import InputError, whole_number


def histories(
    dataset: Annotated[str, typer.Argument(help="The new dataset's id, such as mine/flrta-v0.")],
    source: Annotated[str, typer.Argument(help="A family's training maps, a map, or a set such as dao.")] = "rooms",
    agent: Annotated[str, typer.Option("--agent", "-a", help="The agent. See `agentsearch agents`.")] = "flrta",
    problems: Annotated[int, typer.Option("--problems", "-n", help="How many problems to draw.")] = 100,
    seed: Annotated[int, typer.Option(help="For drawing the problems.")] = 0,
    radius: options.Radius = "5",
    line_of_sight: options.LineOfSight = False,
    diagonal_cost: options.DiagonalCost = "sqrt2",
    connectivity: options.Connectivity = 8,
    costs: options.Costs = None,
    max_trials: options.MaxTrials = None,
    max_steps: options.MaxSteps = None,
    map_folder: options.MapFolder = None,
) -> None:
    """Write an agent's trials, until it converges on each problem, as a Minari dataset."""
    from agentsearch_gym.core.registry import make_agent
    from agentsearch_gym.envs.by_space import has_batch
    from agentsearch_gym.envs.grid_env import GridEnv
    from agentsearch_gym.learning.histories.runs import play
    from agentsearch_gym.learning.histories.writing import write_dataset
    from agentsearch_gym.problems.loader import MOST_PROBLEMS, Source

    whole_number("--problems", problems, highest=MOST_PROBLEMS)
    whole_number("--seed", seed, 0, 2**32 - 1)
    settings = options.world_settings(radius, line_of_sight, diagonal_cost, connectivity, max_steps)
    origin = Source(source, costs, map_folder=map_folder, offers_graphs=False)
    offered = origin.generated(problems, seed, "train") or origin.offer(problems, seed)
    chosen = offered.sample(problems, seed).problems
    if not has_batch(chosen[0]):
        raise InputError(f"histories are recorded on grids, but {source} is a graph")
    env = GridEnv(scenario=chosen, **settings)  # type: ignore[arg-type]
    player = make_agent(agent)
    with output.progress_bar(total=len(chosen)) as update:

        def show(number: int, *_: int) -> None:
            update(completed=number)

        runs = (play(env, player, number, seed, max_trials, partial(show, number)) for number in range(len(chosen)))
        folder = write_dataset(dataset, env, agent, runs)
    print(f"Wrote the histories of {counted(len(chosen), 'problem')} to {folder}")
