"""`agentsearch compare`: several agents on the same problems."""

from statistics import fmean
from typing import Annotated, Any

import typer

from agentsearch_gym.cli import options
from agentsearch_gym.cli.output import console, print_json, print_table, progress_bar
from agentsearch_gym.errors import whole_number

USUAL_AGENTS = ["lrta", "lss-lrta:lookahead=10", "ribs", "flrta:lookahead=10,weight=10"]
MOST_PROBLEMS = 1_000_000

_FIRST_TRIAL = ("first_cost", "first_expansions", "first_seconds")
_TO_CONVERGENCE = ("total_cost", "total_expansions", "seconds", "trials")


def compare(
    source: options.Source = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "-a",
            help="An agent, such as flrta:lookahead=10,weight=10. Repeat it for more. See `agentsearch agents`.",
            show_default="LRTA*, LSS-LRTA*, RIBS and f-LRTA*",
        ),
    ] = None,
    problems: Annotated[int, typer.Option("--problems", "-n", help="How many problems to draw.")] = 10,
    seed: Annotated[int, typer.Option(help="For drawing the problems.")] = 0,
    start: options.Start = None,
    goal: options.Goal = None,
    radius: options.Radius = "5",
    line_of_sight: options.LineOfSight = False,
    diagonal_cost: options.DiagonalCost = "sqrt2",
    connectivity: options.Connectivity = 8,
    max_trials: options.MaxTrials = None,
    max_moves: options.MaxMoves = None,
    max_steps: options.MaxSteps = None,
    json: options.Json = False,
) -> None:
    """Compare agents on their first trial and on their way to convergence."""
    from agentsearch_gym.envs.grid_env import GridEnv
    from agentsearch_gym.learning.batched import plays_in_batches, run_batch_trials
    from agentsearch_gym.registry import make_agent
    from agentsearch_gym.trials import run_trials
    from agentsearch_gym.trials.limits import usual_step_limit

    specs = list(dict.fromkeys(agent or USUAL_AGENTS))
    never_converge = [spec for spec in specs if not make_agent(spec).converges]
    whole_number("--problems", problems, highest=MOST_PROBLEMS)
    whole_number("--seed", seed, 0, 2**32 - 1)
    settings = options.world_settings(radius, line_of_sight, diagonal_cost, connectivity, max_steps)
    offered = options.problems_from(source, start, goal, problems, seed)
    chosen = offered.sample(problems, seed)

    runs: dict[str, list[dict[str, Any]]] = {spec: [] for spec in specs}
    limits: set[Any] = set()
    with progress_bar() as bar:
        task = bar.add_task("", total=len(specs) * len(chosen))
        batched = {
            spec: run_batch_trials(chosen, policy, trials=max_trials, **settings)
            for spec in never_converge
            if plays_in_batches(policy := make_agent(spec), max_moves)
        }
        for index, problem in enumerate(chosen):
            env = GridEnv(scenario=[problem], **settings)
            if never_converge and env.step_limit is None:  # they need a limit, so everyone gets it
                limit: dict[str, Any] = {"max_episode_steps": usual_step_limit(problem, env.settings.movement)}
                env = GridEnv(scenario=[problem], **settings | limit)
            limits.add(env.step_limit)
            for spec in specs:

                def show(trials: int, moves: int, spec: str = spec) -> None:
                    bar.update(task, description=f"{spec}: {trials:,} trials, {moves:,} moves")

                if spec in batched:
                    result = batched[spec][index]
                else:
                    player = make_agent(spec)
                    result = run_trials(env, player, max_trials=max_trials, max_moves=max_moves, progress=show)
                runs[spec].append(options.describe(problem) | {"step_limit": env.step_limit} | result.summary())
                bar.advance(task)

    means = [{"agent": spec} | _means(runs[spec]) for spec in specs]
    if json:
        print_json({"settings": settings, "agents": [row | {"runs": runs[row["agent"]]} for row in means]})
        return
    where = chosen.maps[0].name if len(chosen.maps) == 1 else f"{len(chosen.maps)} maps"
    count = f"{len(chosen)} of {len(offered):,}" if len(chosen) < len(offered) else str(len(chosen))
    optimum = fmean(run["optimal_cost"] for run in runs[specs[0]])
    console().print(
        f"{where}, sensing radius {radius}. Means over {count} problems; optimal distance {optimum:,.1f}.\n"
    )
    _print_means(means, len(chosen), optimum, never_converge)
    if never_converge:
        steps = " to ".join(f"{limit:,}" for limit in sorted({min(limits), max(limits)}))
        console().print(f"Every agent had {steps} steps a trial. `agentsearch evaluate` scores unsolved problems too.")


def _means(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """Average the runs. A mean that an unfinished run would flatter is None."""
    solved, converged = (sum(run[key] for run in runs) for key in ("first_solved", "converged"))
    means: dict[str, Any] = {"problems": len(runs), "first_solved": solved, "converged": converged}
    for keys, finished in ((_FIRST_TRIAL, solved), (_TO_CONVERGENCE, converged)):
        means |= {key: fmean(run[key] for run in runs) if finished == len(runs) else None for key in keys}
    means["final_cost"] = fmean(run["final_cost"] for run in runs) if converged == len(runs) else None
    return means | {key: sum(run[key] for run in runs) for key in ("final_optimal", "setup_seconds")}


def _print_means(means: list[dict[str, Any]], problems: int, optimum: float, never_converge: list[str]) -> None:
    def cell(key: str, value: float | None) -> str:
        if value is None:
            return "–"
        if key.endswith("seconds"):
            return f"{1000 * value:,.1f}"
        return f"{value:,.1f}" if key == "trials" else f"{value:,.0f}"

    headers = ["\nagent", "first trial:\ndistance", "\nexpansions", "\nms"]
    headers += ["converged:\ndistance", "\nexpansions", "\nms", "\ntrials"]
    print_table(
        headers,
        ([row["agent"], *(cell(key, row[key]) for key in _FIRST_TRIAL + _TO_CONVERGENCE)] for row in means),
    )
    for row in means:
        if row["agent"] in never_converge:
            solved = f"solved {row['first_solved']} of {problems} problems in the first trial"
            console().print(f"{row['agent']}: makes no claim to converge, and {solved}.")
        elif row["converged"] < problems:
            console().print(
                f"{row['agent']}: converged on {row['converged']} of {problems} problems, and "
                f"solved {row['first_solved']} in the first trial. Means that would hide this are left out."
            )
        elif row["final_optimal"] < problems:
            longer = problems - row["final_optimal"]
            console().print(
                f"{row['agent']}: settled on a path longer than the optimum in {longer} of {problems}; "
                f"its final paths together are {row['final_cost'] / optimum - 1:.2%} longer."
            )
        if row["setup_seconds"]:
            console().print(
                f"{row['agent']}: {1000 * row['setup_seconds']:,.1f} ms of set-up in all is not in the table."
            )
