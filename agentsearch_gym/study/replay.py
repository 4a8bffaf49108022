"""Playing one stored run again."""

from dataclasses import replace
from pathlib import Path

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.problem import BaseProblem
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.task import Row
from agentsearch_gym.study.plan.problem_sets import problem_sets
from agentsearch_gym.study.plan.run_settings import RunSettings
from agentsearch_gym.study.plan.walls import Change
from agentsearch_gym.study.playing import play_run
from agentsearch_gym.study.store import columns, keys, older_formats, stored
from agentsearch_gym.study.user_code.portable import PortableAgent
from agentsearch_gym.trials import Trials
from agentsearch_gym.trials.pictures import moment, save_walk


def replay(path: Path, run: int, picture: Path | None) -> tuple[str, Trials]:
    """Play a row of a folder's results again, check that it comes out the same, and return its agent and result.

    If the run has a recovery, that is the result.
    """
    study = older_formats.open_study(path)
    series = study.series()
    for number, each in enumerate(series):
        for row in each.runs.filter(run=run).iter_rows(named=True):
            name = each.agent + ", after the change," * bool(row.get("recovery_stop"))
            return name, _replay(study, number % len(study.agents), row, picture)
    last = sum(each.planned for each in series) - 1
    raise InputError(f"{path} has no run {run}: " + ("it has not ended" if 0 <= run <= last else f"the last is {last}"))


def _replay(study: stored.StoredStudy, configuration: int, row: Row, picture: Path | None) -> Trials:
    record, origin = study.agents[configuration], study.origin()
    settings = RunSettings.of_columns(record.settings)
    *before, problem = problems = _problems(study, origin, row, settings.keep)
    script = study.script(record.script) if record.script else None
    named = PortableAgent.named(record.entry_point, record.given, origin.folder, script, origin.homes[configuration])
    change = Change(*(row[name] for name in Change._fields)) if row.get("then") else None
    if change and picture:
        raise InputError("a run with then can be replayed, but not drawn; leave out --save")
    env = settings.env_for(problem, changing=bool(change))
    with replace(named, working_folder=str(origin.working_folder)).in_use() as loaded:

        def new_agent() -> Agent:
            agent = loaded.make(keys.problem_key(problems[0]))
            for each in before:
                play_run(settings.env_for(each), agent, settings, None)
            if before:  # Carry its memory over here, since `save_walk` would start it afresh.
                env.reset()
                agent.begin_trial(env.briefing, keep=True)
                agent.record_verdict(False)
            return agent

        result = play_run(env, new_agent(), settings, change)[-1]
        trials, cost = (row.get(columns.RECOVERY[key]) or row[key] for key in ("trials", "total_cost"))
        if row["error"] is None and (result.trials, result.total_cost) != (trials, cost):
            raise InputError(
                f"run {row['run']} now walks {result.total_cost:,.2f}, not {cost:,.2f}: its agent or map "
                "has changed since, or the agent is random and not seeded"
            )
        if picture is not None:
            save_walk(picture, moment.Runner(row["agent"], env, new_agent, result))
    return result


def _problems(study: stored.StoredStudy, origin: stored.Origin, row: Row, keep: bool) -> list[BaseProblem]:
    """Return the problems that the row's agent played, ending with the row's own."""
    described = {name: row[name] for name in study.problem_columns if row.get(name) is not None}
    named = row["scenario"].removesuffix(f", then {row.get('then')}")
    for each in sorted(problem_sets(origin.keys, origin.folder), key=lambda each: each.name != named):
        table = each.table.with_row_index()
        for place in table.filter(**described)["index"] if described.keys() <= set(table.columns) else ():
            places = table[: place + 1].filter(map=row["map"])["index"] if keep else [place]
            return [each.problems[int(at)] for at in places]
    raise InputError(f"{row['scenario']} no longer has the problem of run {row['run']}")
