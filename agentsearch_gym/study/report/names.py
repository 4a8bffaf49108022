"""What a report calls its agents and their settings."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from agentsearch_gym.study.document import page, table
from agentsearch_gym.study.plan.run_settings import GRID_SETTINGS
from agentsearch_gym.study.store.stored import Series
from agentsearch_gym.trials.run import AUTO

BUDGET = "work_per_move"
LACKS = {"real_time": ("†", "not real-time"), "agent_centered": ("‡", "not agent-centered")}
"""For each kind of agent, the sign after the name of one that declares it is not, and the sign's meaning."""

_IN_OTHER_WORDS = {"†": "unbounded work a move", "‡": "it plans far away"}
_WORDS: dict[str, list[str]] = page.WORDING["settings"]
_SHOWN_BY_STAGE = ("fixed_trials", "max_episode_steps")  # agents that never converge get their own
_MOST_NAMES = 6


def details_of(series: Sequence[Series]) -> list[dict[str, str]]:
    """Find what each series' name must say, so that the plain name always means an algorithm's default variant."""
    usual = {key: Counter(each.settings[key] for each in series).most_common(1)[0][0] for key in series[0].settings}
    usual |= {BUDGET: None} if BUDGET in varying_settings(series) else {}
    found = []
    for one in series:
        kin = [each for each in series if each.algorithm == one.algorithm]
        goes_by_its_label = one.agent == one.algorithm
        details = {} if goes_by_its_label else _unusual_parameters(one, kin)
        for key, value in one.settings.items():
            swept = any(each.settings[key] != value for each in kin if each.agent == one.agent)
            if swept or (value != usual[key] and key not in _SHOWN_BY_STAGE):
                details[key] = setting_words(key, value)
        found.append(details)
    return found


def _unusual_parameters(series: Series, kin: Sequence[Series]) -> dict[str, str]:
    """A value is named if it is not the default, or if it was given and another variant of the algorithm differs."""
    details = {}
    for key, value in series.parameters.items():
        usual = [series.defaults[key]] if key in series.defaults else []
        if key in series.given or key not in series.defaults:
            usual += [each.parameters.get(key) for each in kin]
        if key == "lookahead":  # papers always give it
            details[key] = str(value)
        elif any(value != each for each in usual):
            details[key] = f"{key}={str(value).lower() if isinstance(value, bool) else value}"
    return details


def name_of(series: Series, details: Mapping[str, str], signs: bool = True) -> table.Name:
    """Name an agent as the user did, with any settings of its own, and as a paper would."""
    settings = [words for key, words in details.items() if key in series.settings]
    typed = f"{series.agent} ({', '.join(settings)})" if settings else series.agent
    lookahead = f"({details['lookahead']})" if "lookahead" in details else ""
    others = (words for key, words in details.items() if key != "lookahead")
    printed = series.algorithm + lookahead + (signs_of(series) if signs else "")
    return table.Name(typed, ", ".join([printed, *others]))


def signs_of(*series: Series) -> str:
    """Return the sign of each kind that some of these agents declare they are not."""
    return "".join(sign for kind, (sign, _) in LACKS.items() if any(getattr(each, kind) is False for each in series))


def meaning_of_signs(series: Sequence[Series]) -> str:
    """Explain those signs that stand after the names of these agents."""
    used = signs_of(*series)
    return " ".join(
        f"{sign} is {meaning} ({_IN_OTHER_WORDS[sign]})." for sign, meaning in LACKS.values() if sign in used
    )


def common_settings(series: Sequence[Series]) -> str:
    """Say in words the settings that the series' names do not."""
    differing, agents = varying_settings(series), dict.fromkeys(each.agent for each in series)
    first = series[0].settings
    on_graphs = [each.on_graph for each in series]
    stated = [key for key in _WORDS if key not in differing and not (all(on_graphs) and key in GRID_SETTINGS)]
    shared = [setting_words(key, first[key]) for key in stated if first[key] or key == "sensing_radius"]
    agents_by_words: dict[str, list[str]] = {}
    for agent in agents:
        its = [each for each in series if each.agent == agent]
        if own := [key for key in differing if key not in (BUDGET, *varying_settings(its))]:
            words = ", ".join(setting_words(key, its[0].settings[key]) for key in own)
            agents_by_words.setdefault(words, []).append(agent)
    groups = sorted(agents_by_words.items(), key=lambda group: len(group[1]))
    parts = [", ".join(shared)] if shared else []
    for index, (words, names) in enumerate(groups):
        is_the_rest = 0 < index == len(groups) - 1 and sum(len(each) for _, each in groups) == len(agents)
        parts.append(f"{words} for {'the others' if is_the_rest else listed(names)}")
    if any(on_graphs) and not all(on_graphs):
        parts.append("on a graph any radius is 1, and the other rules of grids do not apply")
    return f"Settings: {'; '.join(parts)}. " if parts else ""


def swept_settings(series: Sequence[Series]) -> list[str]:
    """List the settings of which some agent has several values."""
    agents = {each.agent for each in series}
    swept = {key for agent in agents for key in varying_settings([each for each in series if each.agent == agent])}
    return [key for key in _WORDS if key in swept]


def setting_words(key: str, value: object) -> str:
    if value == AUTO:
        return "a step limit that grows with the problem"
    words = _WORDS[key][0].format(value) if value else _WORDS[key][1]
    return re.sub(r"(?<![\d,])1 (trial|move|unit)s", r"1 \1", words)


def capitalised(text: str) -> str:
    """Begin a sentence with these words. Unlike `str.capitalize`, this leaves the names in them as they are."""
    return text[:1].upper() + text[1:]


def listed(names: Sequence[str], most: int = _MOST_NAMES, word: str = "and") -> str:
    """Join names into a list for a sentence. Those past `most` are only counted."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} others"]
    comma = "; " if any(", " in name for name in names) else ", "
    return f" {word} ".join(filter(None, [comma.join(names[:-1]), *names[-1:]]))


def varying_settings(series: Sequence[Series]) -> list[str]:
    return [key for key in _WORDS if len({each.settings[key] for each in series}) > 1]
