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
    check_size(sum(piece.count(b"<node ") for piece in pieces_of(file, LARGEST_GRAPHML, _TOO_LARGE)), 0, str(file))
    found = _Reader(file)
    found.read()

    mentioned = np.concatenate([np.asarray(found.declared), np.arange(len(found.numbers))])
    order = mentioned[np.sort(np.unique(mentioned, return_index=True)[1])]
    renumbered = np.argsort(order).astype(np.int32)

    def in_order(values: Sequence[str | None], default: str | None = None) -> list[str | None]:
        given = (values[node] if node < len(values) else None for node in order.tolist())
        return [default if value is None else value for value in given]

    def node_values(name: str) -> list[str | None]:
        values, default = found.node_values[name], found.node_defaults.get(name)
        return in_order(values, default) if values or default else []

    columns, count = found.columns, len(found.tails)
    attribute, costs = chosen_costs(
        file.name, columns, lambda name: columns[name].costs(count), lambda name: columns[name].has_amounts, count, cost
    )
    tails, heads, both = renumbered[found.tails], renumbered[found.heads], np.array(found.two_way, bool)
    arcs = Arcs(np.append(tails, heads[both]), np.append(heads, tails[both]), np.append(costs, costs[both]))
    if coordinates := coordinates_from(node_values, found.crs):
        for group, member in reversed(found.members):  # a group without a place of its own takes a member's
            if np.isnan(coordinates.xy[renumbered[group]]).any():
                coordinates.xy[renumbered[group]] = coordinates.xy[renumbered[member]]
    return Listing(file.name, with_names(in_order(list(found.numbers)), node_values), arcs, coordinates, attribute)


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
        self.tails, self.heads, self.two_way = array("i"), array("i"), array("b")  # by edge
        self.columns: dict[str, _Column] = defaultdict(_Column)  # the edges' attributes, by name
        self.crs: str | None = None

        self._file, self._graphs = file, 0
        self._keys: dict[str, _Key] = {}  # by id
        self._key = _Key("")  # of the latest <key> or <data>
        # The open elements, each with a node's or an edge's number or, for a graph, whether its edges are two-way.
        self._open: list[tuple[str, int]] = [("file", 0)]
        self._value_depth = 0  # how many elements are open from a <data> or a <default> inwards
        self._text: list[str] = []
        self._parser = expat.ParserCreate(namespace_separator=" ")
        self._parser.buffer_text = True
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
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
        tag, number = tag.rpartition(" ")[2], 0
        if self._value_depth:
            self._start_within_value(tag, given)
            return
        try:
            if tag in ("data", "default"):
                if tag == "data":
                    self._key = self._keys.get(given["key"]) or _Key(given["key"])
                self._value_depth, self._parser.CharacterDataHandler = 1, self._text.append
            elif tag == "edge":
                number = self._add_edge(given)
            elif tag == "node":
                number = self._add_node(given)
            elif tag == "key":
                name, kind = given.get("attr.name", given["id"]), given.get("attr.type")
                self._key = self._keys[given["id"]] = _Key(name, given.get("for", "all"), kind == "boolean")
            elif tag == "graph":
                number = given.get("edgedefault") != "directed"
                self._graphs += self._open[-1][0] not in ("node", "edge")
                if self._graphs > 1:
                    self._refuse("a second graph begins; save each in a file of its own")
            elif tag == "hyperedge":
                self._refuse("a hyperedge cannot be searched; replace it with edges")
        except KeyError as missing:
            self._refuse(f"this <{tag}> has no {missing}")
        self._open.append((tag, number))

    def _add_node(self, given: dict[str, str]) -> int:
        node = self.numbers.setdefault(given["id"], len(self.numbers))
        self.declared.append(node)
        if len(self._open) > 2 and self._open[-2][0] == "node":
            self.members.append((self._open[-2][1], node))
        return node

    def _add_edge(self, given: dict[str, str]) -> int:
        numbers, directed = self.numbers, given.get("directed")
        self.tails.append(numbers.setdefault(given["source"], len(numbers)))
        self.heads.append(numbers.setdefault(given["target"], len(numbers)))
        self.two_way.append(bool(self._open[-1][1]) if directed is None else directed in ("false", "0"))
        return len(self.tails) - 1

    def _start_within_value(self, tag: str, given: dict[str, str]) -> None:
        """Of the elements in which yEd describes a drawing, take a node's place, and the text of a label."""
        self._value_depth += 1
        self._parser.CharacterDataHandler = None
        holder, number = self._open[-2]
        if tag == "Geometry" and holder == "node":
            self._note_of_node("pos", f"{given.get('x')} {given.get('y')}", number)
        elif tag in ("NodeLabel", "EdgeLabel") and not "".join(self._text).strip():
            self._key, self._parser.CharacterDataHandler = _Key("label"), self._text.append

    def _end(self, _: str) -> None:
        if not self._value_depth:
            self._open.pop()
            return
        self._value_depth -= 1
        self._parser.CharacterDataHandler = None
        if not self._value_depth:
            self._open.pop()
            if text := "".join(self._text).strip():
                self._note(self._key, text, *self._open[-1])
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
        column.has_amounts = column.has_amounts or (not key.is_boolean and is_amount(text))
        if edge is None:
            column.default = as_cost(text)
        else:
            column.edges.append(edge)
            column.values.append(as_cost(text))

    def _note_of_node(self, name: str, text: str, node: int) -> None:
        values = self.node_values[name]
        values.extend([None] * (node + 1 - len(values)))
        values[node] = values[node] or text
