"""GraphML files, as NetworkX, OSMnx, igraph, Gephi, yEd and graph-tool write them.

NetworkX's reader takes twenty times a file's size in memory, and refuses types and mixed edges that the others write.
So the XML is read as a stream, and only what a search needs is kept.
"""

import math
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NoReturn
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from agentsearch_gym.errors import InputError
from agentsearch_gym.graph.building import Arcs, Listing
from agentsearch_gym.graph.geometry import Coordinates
from agentsearch_gym.graph.ids import NAMING_ATTRIBUTES, with_names
from agentsearch_gym.graph.network import check_size
from agentsearch_gym.problems.formats.attributes import as_cost, chosen_costs, coordinates_from, is_amount
from agentsearch_gym.problems.formats.text_files import pieces_of

LARGEST_GRAPHML = 2**30
"""The limit on a file's size in bytes, once it is unpacked."""

_TOO_LARGE = f"a GraphML file may be at most {LARGEST_GRAPHML >> 30} GiB, unpacked; save fewer attributes, or DIMACS"
_HAS_ENTITY = "it declares an XML entity, which could be of any size"
_NODE_ATTRIBUTES = {"x", "y", "pos", *NAMING_ATTRIBUTES}


def list_graphml(file: Path, cost: str | None) -> Listing:
    """List the file's graph. Its nodes are in the order of their elements, followed by any that only edges name."""
    # A quick first pass, so that a file past a limit is refused before any of it is parsed.
    nodes = sum(piece.count(b"<node ") for piece in pieces_of(file, LARGEST_GRAPHML, _TOO_LARGE))
    check_size(nodes, 0, str(file))
    found = _Reader(file)
    found.read()

    order = _NodeOrder(found)
    attribute, costs = chosen_costs(
        file.name,
        names=found.columns,
        costs_of=lambda name: found.columns[name].costs(len(found.tails)),
        has_amounts=lambda name: found.columns[name].has_amounts,
        count=len(found.tails),
        cost=cost,
    )
    return Listing(
        name=file.name,
        ids=with_names(order.arranged(list(found.numbers)), order.node_values),
        arcs=_arcs(found, order, costs),
        coordinates=_coordinates(found, order),
        cost_attribute=attribute,
    )


class _NodeOrder:
    """The order in which nodes are listed. The reader numbers them by first mention, which may be in an edge."""

    def __init__(self, found: "_Reader") -> None:
        self._found = found
        declared_first = np.concatenate([np.asarray(found.declared), np.arange(len(found.numbers))])
        _, first_places = np.unique(declared_first, return_index=True)
        self._order = declared_first[np.sort(first_places)]
        self.place_of = np.argsort(self._order).astype(np.int32)  # by the reader's number

    def arranged(self, values: Sequence[str | None], default: str | None = None) -> list[str | None]:
        """Put values that are by the reader's numbers into this order. A missing one becomes the default."""
        given = (values[node] if node < len(values) else None for node in self._order.tolist())
        return [default if value is None else value for value in given]

    def node_values(self, name: str) -> list[str | None]:
        """Return one attribute of every node, or nothing if no node has it."""
        values = self._found.node_values[name]
        default = self._found.node_defaults.get(name)
        return self.arranged(values, default) if values or default else []


def _arcs(found: "_Reader", order: _NodeOrder, costs: NDArray[np.float64]) -> Arcs:
    """Return an arc for each edge, followed by the reverse of each edge that is two-way."""
    tails = order.place_of[found.tails]
    heads = order.place_of[found.heads]
    two_way = np.array(found.two_way, bool)
    return Arcs(
        tails=np.append(tails, heads[two_way]),
        heads=np.append(heads, tails[two_way]),
        costs=np.append(costs, costs[two_way]),
    )


def _coordinates(found: "_Reader", order: _NodeOrder) -> Coordinates | None:
    """Return the nodes' places, if they have any. A group without a place of its own takes a member's."""
    coordinates = coordinates_from(order.node_values, found.crs)
    if coordinates is None:
        return None
    for group, member in reversed(found.members):
        if np.isnan(coordinates.xy[order.place_of[group]]).any():
            coordinates.xy[order.place_of[group]] = coordinates.xy[order.place_of[member]]
    return coordinates


class _Key(NamedTuple):
    """The declaration of an attribute."""

    name: str
    holders: str = "all"  # the kind of element that it is for
    is_boolean: bool = False


@dataclass
class _Column:
    """One attribute of the edges."""

    edges: "array[int]" = field(default_factory=lambda: array("i"))  # those that have a value of their own
    values: "array[float]" = field(default_factory=lambda: array("d"))
    default: float = math.nan
    has_amounts: bool = False

    def costs(self, count: int) -> NDArray[np.float64]:
        costs = np.full(count, self.default)
        costs[self.edges] = self.values
        return costs


class _Reader:
    """Gathers a file's nodes and edges as the parser meets them. Nodes are numbered by their first mention."""

    def __init__(self, file: Path) -> None:
        self.numbers: dict[str, int] = {}  # by id
        self.declared = array("i")  # the nodes that have an element
        self.members: list[tuple[int, int]] = []  # each group, with each node in it
        self.node_values: dict[str, list[str | None]] = defaultdict(list)  # by name, and then by node
        self.node_defaults: dict[str, str] = {}
        self.tails = array("i")  # by edge, as are the next two
        self.heads = array("i")
        self.two_way = array("b")
        self.columns: dict[str, _Column] = defaultdict(_Column)  # the edges' attributes, by name
        self.crs: str | None = None

        self._file = file
        self._graphs = 0  # how many have begun, leaving out those within a node or an edge
        self._keys: dict[str, _Key] = {}  # by id
        self._key = _Key("")  # of the latest <key> or <data>
        # The open elements, each with a node's or an edge's number or, for a graph, whether its edges are two-way.
        self._open: list[tuple[str, int]] = [("file", 0)]
        self._value_depth = 0  # how many elements are open from a <data> or a <default> inwards
        self._text: list[str] = []
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.EntityDeclHandler = lambda *_: self._refuse(_HAS_ENTITY)

    def read(self) -> None:
        try:
            for piece in pieces_of(self._file, LARGEST_GRAPHML, _TOO_LARGE):
                self._parser.Parse(piece)
            self._parser.Parse(b"", True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:  # the last two are for encodings
            raise InputError(f"{self._file}: cannot be read as GraphML: {error!s:.200}") from None
        finally:
            del self._parser  # its handlers refer back to the reader, and would keep all of it in memory
        if not self._graphs:
            raise InputError(f"{self._file}: cannot be read as GraphML: it has no <graph>")

    def _refuse(self, fault: str) -> NoReturn:
        raise InputError(f"{self._file}, line {self._parser.CurrentLineNumber}: {fault}")

    def _start(self, tag: str, given: dict[str, str]) -> None:
        tag = tag.rpartition(" ")[2]  # without its namespace
        if self._value_depth:
            self._start_within_value(tag, given)
            return
        try:
            number = self._start_element(tag, given)
        except KeyError as missing:
            self._refuse(f"this <{tag}> has no {missing}")
        self._open.append((tag, number))

    def _start_element(self, tag: str, given: dict[str, str]) -> int:
        """Take in an element's opening tag, and return the number that `_open` is to keep with it."""
        match tag:
            case "data":
                self._key = self._keys.get(given["key"]) or _Key(given["key"])
                self._start_value()
            case "edge":
                return self._add_edge(given)
            case "node":
                return self._add_node(given)
            case "default":
                self._start_value()
            case "key":
                self._add_key(given)
            case "graph":
                self._count_graph()
                return given.get("edgedefault") != "directed"
            case "hyperedge":
                self._refuse("a hyperedge cannot be searched; replace it with edges")
        return 0

    def _start_value(self) -> None:
        self._value_depth = 1
        self._parser.CharacterDataHandler = self._text.append

    def _add_key(self, given: dict[str, str]) -> None:
        self._key = _Key(
            name=given.get("attr.name", given["id"]),
            holders=given.get("for", "all"),
            is_boolean=given.get("attr.type") == "boolean",
        )
        self._keys[given["id"]] = self._key

    def _count_graph(self) -> None:
        parent, _ = self._open[-1]
        if parent not in ("node", "edge"):
            self._graphs += 1
        if self._graphs > 1:
            self._refuse("a second graph begins; save each in a file of its own")

    def _add_node(self, given: dict[str, str]) -> int:
        node = self.numbers.setdefault(given["id"], len(self.numbers))
        self.declared.append(node)
        if len(self._open) > 2:
            grandparent, group = self._open[-2]
            if grandparent == "node":  # a group is a node that holds a graph
                self.members.append((group, node))
        return node

    def _add_edge(self, given: dict[str, str]) -> int:
        numbers = self.numbers
        self.tails.append(numbers.setdefault(given["source"], len(numbers)))
        self.heads.append(numbers.setdefault(given["target"], len(numbers)))
        if "directed" in given:
            self.two_way.append(given["directed"] in ("false", "0"))
        else:
            _, graph_is_two_way = self._open[-1]
            self.two_way.append(bool(graph_is_two_way))
        return len(self.tails) - 1

    def _start_within_value(self, tag: str, given: dict[str, str]) -> None:
        """Of the elements in which yEd describes a drawing, take a node's place, and the text of a label."""
        self._value_depth += 1
        self._parser.CharacterDataHandler = None
        holder, number = self._open[-2]
        if tag == "Geometry" and holder == "node":
            self._note_of_node("pos", f"{given.get('x')} {given.get('y')}", number)
        elif tag in ("NodeLabel", "EdgeLabel") and not "".join(self._text).strip():
            self._key = _Key("label")
            self._parser.CharacterDataHandler = self._text.append

    def _end(self, _: str) -> None:
        if not self._value_depth:
            self._open.pop()
            return
        self._value_depth -= 1
        self._parser.CharacterDataHandler = None
        if not self._value_depth:
            self._open.pop()
            text = "".join(self._text).strip()
            if text:
                holder, number = self._open[-1]
                self._note(self._key, text, holder, number)
            self._text.clear()

    def _note(self, key: _Key, text: str, holder: str, number: int) -> None:
        """Keep an attribute's value. A value inside a <key> element is that attribute's default."""
        if holder == "edge":
            self._note_of_edge(key, text, number)
        elif holder == "node":
            if key.name in _NODE_ATTRIBUTES:
                self._note_of_node(key.name, text, number)
        elif holder == "key":
            if key.holders in ("edge", "all"):
                self._note_of_edge(key, text, None)
            if key.holders in ("node", "all"):
                self.node_defaults[key.name] = text
        elif key.name == "crs":
            self.crs = text

    def _note_of_edge(self, key: _Key, text: str, edge: int | None) -> None:
        """Keep one edge's value or, given no edge, the default."""
        column = self.columns[key.name]
        if not column.has_amounts and not key.is_boolean:
            column.has_amounts = is_amount(text)
        if edge is None:
            column.default = as_cost(text)
        else:
            column.edges.append(edge)
            column.values.append(as_cost(text))

    def _note_of_node(self, name: str, text: str, node: int) -> None:
        values = self.node_values[name]
        values.extend([None] * (node + 1 - len(values)))
        if not values[node]:  # the first value stands
            values[node] = text
