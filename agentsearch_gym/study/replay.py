"""Playing one stored run again."""

from dataclasses import replace
from pathlib import Path

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.errors import InputError
from agentsearch_gym.study.jobs.task import Row
from agentsearch_gym.study.plan.run_settings import RunSettings
from agentsearch_gym.study.plan.walls import Change
from agentsearch_gym.study.playing import play_run
from agentsearch_gym.study.store import columns, keys, older_formats, stored
from agentsearch_gym.study.stored_problems import StoredProblems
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
        rows = each.runs.filter(run=run).to_dicts()
        if rows:
            name = f"{each.agent}, after the change," if rows[0].get("recovery_stop") else each.agent
            return name, _replay(study, number % len(study.agents), rows[0], picture)
    last = sum(each.planned for each in series) - 1
    reason = "it has not ended" if 0 <= run <= last else f"the last is {last}"
    raise InputError(f"{path} has no run {run}: {reason}")


def _replay(study: stored.StoredStudy, configuration: int, row: Row, picture: Path | None) -> Trials:
    settings = RunSettings.of_columns(study.agents[configuration].settings)
    problems = StoredProblems(study, fetch=True)
    problem = problems.problem_of(row)
    before = problems.problems_before(row) if settings.keep else []
    portable = _agent_of(study, configuration)
    change = Change(**{name: row[name] for name in Change._fields}) if row.get("then") else None
    if change and picture:
        raise InputError("a run with then can be replayed, but not drawn; leave out --save")
    env = settings.env_for(problem, changing=bool(change))
    with portable.in_use() as loaded:

        def new_agent() -> Agent:
            agent = loaded.make(keys.problem_key(before[0] if before else problem))
            for each in before:
                play_run(settings.env_for(each), agent, settings, None)
            if before:  # Carry its memory over here, since `save_walk` would start it afresh.
                env.reset()
                agent.begin_trial(env.briefing, keep=True)
                agent.record_verdict(False)
            return agent

        result = play_run(env, new_agent(), settings, change)[-1]
        if row["error"] is None:
            _check_same(result, row)
        if picture is not None:
            save_walk(picture, moment.Runner(name=row["agent"], env=env, new_agent=new_agent, result=result))
    return result


def _agent_of(study: stored.StoredStudy, configuration: int) -> PortableAgent:
    """Find a configuration's agent where the study found it, or in the pickle that the study stored."""
    record = study.agents[configuration]
    origin = study.origin()
    script = study.script(record.script) if record.script else None
    named = PortableAgent.named(record.entry_point, record.given, origin.folder, script, origin.homes[configuration])
    return replace(named, working_folder=str(origin.working_folder))


def _check_same(result: Trials, row: Row) -> None:
    """Refuse a replay that differs from the stored run or, if that has one, from its recovery."""
    trials = row.get(columns.RECOVERY["trials"]) or row["trials"]
    cost = row.get(columns.RECOVERY["total_cost"]) or row["total_cost"]
    if (result.trials, result.total_cost) != (trials, cost):
        raise InputError(
            f"run {row['run']} now walks {result.total_cost:,.2f}, not {cost:,.2f}: its agent or map "
            "has changed since, or the agent is random and not seeded"
        )
