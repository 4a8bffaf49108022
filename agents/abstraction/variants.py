"""The names of the abstractions, such as "CA(n)" and "LA(3,i)", and the rule that each stands for."""

import re
from collections.abc import Callable
from typing import NamedTuple

from agentsearch_gym.agents.abstraction import rules
from agentsearch_gym.errors import InputError

PAPER_VARIANTS = (
    *("CA(i)", "CA(n)", "SA(2)", "SA(3)", "RA(1)", "RA(2)", "NLA(3)", "NLA(5)", "NLA(6)"),
    *(f"LA({k},{kind})" for kind in "in" for k in range(2, 7)),
)
"""The names of the 19 abstractions that the paper measures."""


class Family(NamedTuple):
    """A grouping rule, and the values that its parameter may take."""

    form: str  # how it is written, with k or r for the parameter
    rule: Callable[..., None]  # takes the graph, the level and the parameter, if there is one
    parameters: range | None = None
    needs_grid: bool = False
    is_random: bool = True

    def __str__(self) -> str:
        if self.parameters is None:
            return self.form
        letter = "k" if "k" in self.form else "r"
        return f"{self.form} with {letter} from {self.parameters[0]} to {self.parameters[-1]}"


FAMILIES = (
    Family("CA(n)", rules.group_aligned_cliques, needs_grid=True, is_random=False),
    Family("CA(i)", rules.group_cliques, is_random=False),
    Family("SA(k)", rules.group_sectors, range(2, 65), needs_grid=True, is_random=False),
    Family("RA(r)", rules.group_walks, range(1, 65)),
    Family("STAR(r)", rules.group_balls, range(1, 65)),
    Family("NLA(k)", rules.group_up_to_limit, range(2, 1025)),
    Family("LA(k,n)", rules.group_aligned_lines, range(2, 65), needs_grid=True),
    Family("LA(k,i)", rules.group_chains, range(2, 65)),
)


class Variant(NamedTuple):
    """A family with its parameter chosen."""

    name: str
    family: Family
    arguments: tuple[int, ...]

    def check_needs_no_grid(self, graph_name: str) -> None:
        if self.family.needs_grid:
            others = ", ".join(family.form for family in FAMILIES if not family.needs_grid)
            raise InputError(f"{graph_name}: {self.name} lines up with a grid's cells; on a graph, use one of {others}")


def chosen_variant(text: object, on_network: bool) -> Variant:
    """Read a name. None stands for cliques: CA(n) on a map, and CA(i) on a network."""
    if text is None:
        text = "CA(i)" if on_network else "CA(n)"
    return parse_variant(text)


def parse_variant(text: object) -> Variant:
    """Read a name, whatever its case and spaces."""
    written = "".join(text.split()) if isinstance(text, str) else ""
    for family in FAMILIES:
        pattern = re.sub("[kr]", "([0-9]{1,9})", re.escape(family.form))
        match = re.fullmatch(pattern, written, re.IGNORECASE)
        if match is None:
            continue
        arguments = tuple(map(int, match.groups()))
        if family.parameters is None or arguments[0] in family.parameters:
            name = re.sub("[kr]", "{}", family.form).format(*arguments)
            return Variant(name=name, family=family, arguments=arguments)
    raise InputError(f"{text!r} is not an abstraction; write one of: {'; '.join(map(str, FAMILIES))}")
