"""The study behind `agentsearch evaluate`."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from agentsearch_gym.core.space import GRID
from agentsearch_gym.problems.generators.suite import SUITE
from agentsearch_gym.problems.loader import Source
from agentsearch_gym.study.plan.study_file import as_list
from agentsearch_gym.trials.run import USUAL_TRIALS

Entry: TypeAlias = str | Mapping[str, object]

USUAL_RIVALS = ("flrta:lookahead=10", "dalss-lrta:lookahead=100", "pra")
ALL_RIVALS = (
    *(f"flrta:lookahead={each}" for each in (10, 1, 100)),
    *(f"dalss-lrta:lookahead={each}" for each in (10, 100)),
    *("lss-lrta:lookahead=10", "learned-lrta", "pra", "least-visited", "greedy"),
)


def evaluation_study(
    agents: Entry | Sequence[Entry],
    on: str | Sequence[str] | None = None,
    against: Entry | Sequence[Entry] | None = None,
    sample: int | None = None,
    **settings: object,
) -> dict[str, object]:
    """Describe, for `run_study`, a study in which all the agents get the same problems and senses.

    Args:
        agents: Names, or tables as a study has them, such as {"agent": ["a.zip", "b.zip"], "label": "mine"} for seeds.
        on: Scenarios, as a study names them. By default the suite.
        against: The rivals, of which the first is the baseline. By default `USUAL_RIVALS`; "all" is `ALL_RIVALS`.
        sample: How many problems to take from each scenario. By default all are played.
        settings: Those of a study. `trials` is 10 unless it is given. `max_episode_steps` holds for every agent,
            and -1 lifts it. Without it, only agents that may never arrive, such as policies, have a limit: "auto".
    """
    steps = settings.get("max_episode_steps")
    scenarios = as_list(on or SUITE)
    spaces = {Source(name).space for name in scenarios}
    rivals: list[Entry] = []
    for given in as_list(against or None):
        if given is None:
            rivals += _able_to_play(USUAL_RIVALS, spaces, settings)
        elif given == "all":
            rivals += _able_to_play(ALL_RIVALS, spaces, settings)
        else:
            rivals.append(given)
    subject_names = [_name_of(each) for each in as_list(agents)]
    sure_to_arrive = {"agent": "least-visited", "max_episode_steps": -1 if steps is None else steps}
    return {
        "title": "Evaluation",
        "report": "fair",
        "scenario": scenarios,
        "sample": sample,
        "agents": [sure_to_arrive if each == "least-visited" else each for each in (*as_list(agents), *rivals)],
        "baseline": _name_of(rivals[0]),
        "subject": [name for name in subject_names if name] or None,
        "trials": USUAL_TRIALS,
        **settings,
    }


def _able_to_play(rivals: Sequence[str], spaces: set[str], settings: Mapping[str, object]) -> list[str]:
    """Leave out those of our rivals that cannot play in all these spaces under these settings."""
    only_grids = spaces <= {GRID}
    unable = set()
    if settings.get("max_episode_steps") == -1:
        unable.add("greedy")  # Without a step limit, a wall holds it for ever.
    if not only_grids:
        unable.add("learned-lrta")
        if settings.get("sensing_radius") != "all":
            unable.add("pra")  # It explores only plain grids, and must see all of anything else.
    return [each for each in rivals if each not in unable]


def _name_of(entry: Entry) -> str | None:
    name = entry if isinstance(entry, str) else entry.get("label") or entry.get("agent")
    return name.strip() if isinstance(name, str) else None
