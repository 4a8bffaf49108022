"""The one way from a name and its options to problems, which every command and study takes."""

import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np

from agentsearch_gym.core.problem import BaseProblem, Movement
from agentsearch_gym.core.space import GRAPH, GRID
from agentsearch_gym.errors import InputError, InputWarning, whole_number
from agentsearch_gym.graph.choosing import graph_problem_on, random_graph_problems
from agentsearch_gym.graph.network import Network
from agentsearch_gym.grid.map import Position
from agentsearch_gym.problems import graphs, maps
from agentsearch_gym.problems.costs import OWN_MAP, CostSource, describe_costs
from agentsearch_gym.problems.datasets.catalog import DATA_SETS
from agentsearch_gym.problems.formats.text_files import is_file
from agentsearch_gym.problems.generators.shapes import CORNER, corner_trap
from agentsearch_gym.problems.generators.workshop import ALL_FAMILIES, generate_problem
from agentsearch_gym.problems.problem import Problem, random_problems
from agentsearch_gym.problems.scenario import Folder, Scenario, load_scenario

MOST_PROBLEMS = 1_000_000
_FIRST_LOT = 100
_NUMBERS_A_SEED = 2**32
_GENERATED_SET = re.compile(rf"({'|'.join(ALL_FAMILIES)}) (\d+)[×x]\2(?: (train|validation))?")  # as a study names it

Drawn = TypeVar("Drawn", bound=BaseProblem)


@dataclass(frozen=True)
class Offer:
    """The problems that a source gives.

    Attributes:
        problems: They are all in one space.
        edition: A few words that identify them, for a command to print.
        numbers: Each one's number, by which `Source.numbered` finds it again if it was listed or drawn in lots.
        facts: What a study stores about them: those of `buckets`, `seed` and `edition` that apply.
        is_listed: Whether they are a list to sample from, as opposed to having been drawn or given.
    """

    problems: Sequence[BaseProblem]
    edition: str
    numbers: Sequence[int] = (0,)
    facts: dict[str, object] = field(default_factory=dict)
    is_listed: bool = False

    def sample(self, count: int, seed: int) -> "Offer":
        """Keep `count` of a scenario's problems, or all of them if there are no more."""
        if count >= len(self.problems) or not isinstance(self.problems, Scenario):
            return self
        chosen = self.problems.sample(count, seed)
        return replace(self, problems=chosen, numbers=chosen.rows["index"].tolist())


@dataclass(frozen=True)
class Source:
    """A name of a map, a graph or some problems, and how to read it.

    The options are those of `load_scenario` and `load_graph`. A source ignores those that are not among its `options`.
    A caller that would refuse a graph sets `offers_graphs` to False, so that a mistyped name is not offered any.
    """

    given_name: str | None
    costs: CostSource = None
    cost: str | None = None
    undirected: bool = False
    map_folder: Folder | None = None
    buckets: list[int] | None = None
    offers_graphs: bool = True

    @property
    def name(self) -> str:
        """Without a given name, the map is an array of costs or else a bundled map."""
        if self.given_name is not None:
            return self.given_name
        return maps.DEFAULT_MAP if self.costs is None else OWN_MAP

    @property
    def space(self) -> str:
        """GRAPH or GRID, which stands for terrain too."""
        return GRAPH if graphs.is_graph(self.name) else GRID

    @property
    def usual_radius(self) -> int:
        return 1 if self.space == GRAPH else 5

    @property
    def options(self) -> Collection[str]:
        """The names of the options that apply to it."""
        if self.space == GRAPH:
            return ["cost", "undirected"]
        return ["costs", "map_folder", "buckets"] if self._lists_problems else ["costs"]

    @property
    def _lists_problems(self) -> bool:
        """A drawing of one line is told from a name by its letters, to which a table of costs may add."""
        is_drawn = isinstance(self.costs, str) and maps.is_drawing(self.name, self.costs)
        return self.space == GRID and not (is_drawn or maps.names_a_map(self.name))

    def _looking_up_name(self) -> AbstractContextManager[None]:
        return graphs.offering_graphs() if self.offers_graphs else nullcontext()

    def offer(self, count: int, seed: int, movements: Collection[Movement] = (), in_lots: bool = False) -> Offer:
        """Return all the problems that it lists or, if it lists none, `count` that are drawn on it.

        Args:
            count: How many problems to draw.
            seed: The seed to draw them with.
            movements: The rules that they will be played under. Terrain that is too dear for them is refused first.
            in_lots: Draw as a study does, so that a larger count extends a smaller one.
        """
        if self.space == GRAPH:
            return self._drawn_on_graph(count, seed, in_lots)
        with self._looking_up_name():
            if self._lists_problems:
                return self._listed(movements)
            return self._drawn_on_map(count, seed, movements, in_lots)

    def _drawn_on_graph(self, count: int, seed: int, in_lots: bool) -> Offer:
        network = graphs.load_graph(self.name, self.cost, self.undirected)
        drawn = _draw(partial(random_graph_problems, network), count, seed, in_lots)
        edition = _edition(network)
        return Offer(drawn, edition, numbers=numbers_from(seed, count), facts={"seed": seed, "edition": edition})

    def _listed(self, movements: Collection[Movement]) -> Offer:
        listed = load_scenario(self.name, self.buckets, self.map_folder, self.costs, movements=movements)
        empty_buckets = np.setdiff1d(self.buckets or [], listed.rows["bucket"])
        if len(empty_buckets):
            message = f"{self.name}: no problem is in bucket {', '.join(map(str, empty_buckets))}"
            warnings.warn(message, InputWarning, stacklevel=3)
        facts: dict[str, object] = {"buckets": self.buckets, "edition": listed.edition}
        return Offer(listed, listed.edition, numbers=listed.rows["index"].tolist(), facts=facts, is_listed=True)

    def _drawn_on_map(self, count: int, seed: int, movements: Collection[Movement], in_lots: bool) -> Offer:
        """A drawing that marks its own start or goal gives just that problem."""
        grid_map = maps.load_playable_map(self.name, self.costs, movements)
        facts: dict[str, object] = {}
        if self.costs is not None:
            facts["edition"] = describe_costs(self.costs)
        if any(grid_map.marks.values()):
            marked = Scenario.of([Problem(grid_map)])
            return Offer(marked, marked.edition, facts=facts)
        drawn = Scenario.of(_draw(partial(random_problems, grid_map), count, seed, in_lots))
        return Offer(drawn, drawn.edition, numbers=numbers_from(seed, count), facts=facts | {"seed": seed})

    def generated(self, count: int, seed: int, split: str = "test") -> Offer | None:
        """If it names a generated family, and no file or data set, return the problems that a study has for it."""
        names_a_family = self.name in ALL_FAMILIES and self.name not in DATA_SETS and not is_file(self.name)
        if not names_a_family or self.costs is not None:
            return None
        problems = [generate_problem(self.name, key=key, split=split) for key in numbers_from(seed, count)]
        return Offer(problems, f"generated {self.name}, seed {seed}")

    def between(self, start: str | None, goal: str | None, movements: Collection[Movement] = ()) -> Offer:
        """Return the one problem that has these ends, which are given as they were typed."""
        if self.space == GRAPH:
            network = graphs.load_graph(self.name, self.cost, self.undirected)
            return Offer([graph_problem_on(network, start, goal)], _edition(network))
        if self.name.lower().endswith(".scen") or (is_file(self.name) and not maps.names_a_map(self.name)):
            raise InputError(f"--start and --goal go with a map, but {self.name} is a problem file")
        with self._looking_up_name():
            grid_map = maps.load_playable_map(self.name, self.costs, movements)
        given = Scenario.of([Problem(grid_map, _position("--start", start), _position("--goal", goal))])
        return Offer(given, given.edition)

    def numbered(self, number: int, movements: Collection[Movement] = ()) -> BaseProblem:
        """Return the problem that has this number in a study's results. Of a corner that is its size."""
        seed, place = divmod(whole_number("--problem", number, 0, 2**63 - 1), _NUMBERS_A_SEED)
        generated = _GENERATED_SET.fullmatch(self.name)
        if self.costs is None and generated:
            family, size, split = generated.groups()
            return generate_problem(family, int(size), number, split or "test")
        if self.costs is None and self.name == CORNER:
            return corner_trap(number)
        if self._lists_problems:
            problems = self.offer(1, 0, movements).problems
            place = number
        else:
            count = whole_number("--problem", place, 0, MOST_PROBLEMS - 1) + 1
            problems = self.offer(count, seed, movements, in_lots=True).problems
        return problems[whole_number("--problem", place, 0, len(problems) - 1)]

    def check_options(self) -> None:
        """Refuse a command's options that are meant for the other kind of source."""
        if self.space == GRID and (self.cost is not None or self.undirected):
            raise InputError("--cost and --undirected go with a graph; --costs gives a map terrain")
        if self.space == GRAPH and self.costs is not None:
            raise InputError(f"--costs goes with a map, but {self.name} is a graph; --cost names its edges' attribute")

    def fitted(self, settings: Mapping[str, object]) -> dict[str, object]:
        """Return those of a command's settings that its environment takes, and refuse any others that were changed."""
        if self.space == GRID:
            return dict(settings)
        usual = {"line_of_sight": False, "diagonal_cost": "sqrt2", "connectivity": 8}
        if any(settings[name] != value for name, value in usual.items()):
            message = f"--line-of-sight, --diagonal-cost and --connectivity go with a map, but {self.name} is a graph"
            raise InputError(message)
        radius = settings["sensing_radius"] or "all"
        if radius not in (1, "all"):
            raise InputError(f"on a graph, sensing_radius must be 1, or None (all) for the whole graph, not {radius}")
        return {"sensing_radius": radius, "max_episode_steps": settings["max_episode_steps"]}


def leading_source(names: Iterable[str]) -> Source:
    """Return the source whose settings hold when several are played together: a grid, if there is one among them."""
    sources = [Source(name) for name in names] or [Source(None)]
    return next((each for each in sources if each.space == GRID), sources[0])


def numbers_from(seed: int, count: int) -> range:
    """Number drawn or generated problems. Seed 0 gives 0, 1, 2 and so on, and each other seed has its own numbers."""
    return range(seed * _NUMBERS_A_SEED, seed * _NUMBERS_A_SEED + count)


def _draw(draw: Callable[[int, int], list[Drawn]], count: int, seed: int, in_lots: bool) -> list[Drawn]:
    """What `draw` gives depends on how many it is asked for, so lots have sizes that do not depend on `count`."""
    problems = draw(_FIRST_LOT if in_lots else count, seed)
    while len(problems) < count:
        lot_seed = int(np.random.SeedSequence([seed, len(problems)]).generate_state(1)[0])
        problems += draw(len(problems), lot_seed)
    return problems[:count]


def _edition(network: Network) -> str:
    return f"a graph of {network.size:,} nodes, digest {network.digest[:8]}"


def _position(option: str, text: str | None) -> Position | None:
    if text is None:
        return None
    try:
        x, y = map(int, text.strip("()[] ").replace(",", " ").split())
    except ValueError:
        raise InputError(f"{option} must be X,Y, such as 10,139, not {text!r}") from None
    return x, y
