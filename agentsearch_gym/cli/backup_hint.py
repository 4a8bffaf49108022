"""The command that `agentsearch evaluate` suggests when a policy has left problems unsolved."""

import shlex
from pathlib import Path

import typer

from agentsearch_gym.cli.printing import print_lines
from agentsearch_gym.core.registry import with_parameter
from agentsearch_gym.core.space import GRID
from agentsearch_gym.problems.generators.suite import SUITE
from agentsearch_gym.problems.loader import Source
from agentsearch_gym.study.store.older_formats import open_study
from agentsearch_gym.study.store.stored import Series

_FOR_PLAIN_GRIDS = "sector-lrta"
_FOR_ANY_SPACE = "dalss-lrta:lookahead=100"


def print_backup_hint(context: typer.Context, folder: Path) -> None:
    """Print the same command again, with a backup for each of its policies that did not always arrive."""
    given = context.params
    agents = list(given["agents"] or ())
    lost = [each for each in open_study(folder).series() if _needs_a_backup(each)]
    if given["seeds_of"]:
        has_lost_seed = any(each.algorithm == given["seeds_of"] for each in lost)
        in_need = agents if has_lost_seed else []
    else:
        labels = {each.agent for each in lost}
        in_need = [each for each in agents if each.strip() in labels]
    if not in_need:
        return
    spaces = {Source(name).space for name in given["on"] or [SUITE]}
    backup = _FOR_PLAIN_GRIDS if spaces <= {GRID} else _FOR_ANY_SPACE
    backed = [with_parameter(each, "backup", backup) if each in in_need else each for each in agents]
    command = shlex.join(["agentsearch", "evaluate", *backed, *_options_given(context)])
    print_lines("To have a search agent take over where the policy gets lost, run:", command)


def _needs_a_backup(series: Series) -> bool:
    """Tell whether it is a policy without a backup, and has a first trial that was cut off."""
    has_training = series.information is not None and series.information.trained_on is not None
    is_policy = has_training and not series.is_bundled_search_agent
    return is_policy and "backup" not in series.given and not series.runs["first_solved"].all()


def _options_given(context: typer.Context) -> list[str]:
    """Return the words of the options that the user typed."""
    words = []
    for option in context.command.params:
        name = option.name or ""
        source = context.get_parameter_source(name)
        if option.param_type_name != "option" or source is None or source.name != "COMMANDLINE":
            continue
        flag, value = option.opts[0], context.params[name]
        if isinstance(value, bool):
            words.append(flag if value else option.secondary_opts[0])
        else:
            for each in value if option.multiple else [value]:
                words += [flag, str(each)]
    return words
