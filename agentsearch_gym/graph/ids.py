"""The user's names for nodes, and finding a node from its name as it was typed."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

NAMING_ATTRIBUTES = ("name", "_nx_name", "label")
"""The attributes that may name a node: igraph's own, igraph's for a graph from NetworkX, and Gephi's or yEd's."""

_WORD = re.compile(r"""[^\s,()\[\]'"]+""")
_NUMPY_TYPE = re.compile(r"\bnp\.\w+\(")
_WHOLE_FLOAT = re.compile(r"-?[0-9]{1,16}\.0|-?[0-9](\.[0-9]+)?e\+[12]?[0-9]{2}")
_SERIAL = re.compile(r"n[0-9]+(::n[0-9]+)*")


def words_of(user_id: object) -> tuple[str, ...]:
    """Reduce an id to what stays the same however it is written: (3, 4), [3, 4], "3,4" and "(3.0, 4.0)" agree."""
    if isinstance(user_id, np.ndarray):
        user_id = user_id.tolist()
    if isinstance(user_id, tuple | list):
        return tuple(word for part in user_id for word in words_of(part))
    text = unicodedata.normalize("NFC", str(user_id))
    words = _WORD.findall(_NUMPY_TYPE.sub("(", text))
    return tuple(str(int(float(word))) if _WHOLE_FLOAT.fullmatch(word) else word for word in words)


class Ids:
    """Each node's id, by number. An id is anything that can be hashed.

    Each node may also answer to an alias, which need not be unique.
    """

    def __init__(self, values: Sequence[Hashable], aliases: "Ids | None" = None) -> None:
        self._values = values
        self._aliases = aliases

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, node: int) -> Hashable:
        return self._values[node]

    def __getstate__(self) -> dict[str, object]:
        """Leave the lookup tables out of a pickle, since they are large and can be built again."""
        return {name: value for name, value in vars(self).items() if name not in ("_exact", "_by_words", "_by_print")}

    def matching(self, user_id: object) -> list[int]:
        """Return the node with exactly this id or, failing that, all those whose ids or aliases are written like it."""
        with suppress(KeyError, TypeError):
            if not isinstance(user_id, bool):
                return [self._exact[tuple(user_id) if isinstance(user_id, np.ndarray) else user_id]]
        nodes = self.written_like(user_id)
        if not nodes and self._aliases:
            return self._aliases.written_like(user_id)
        return nodes

    def written_like(self, user_id: object) -> list[int]:
        """Return the nodes whose ids have the same words. If that is not just one, an id's printed form decides."""
        nodes = self._by_words.get(words_of(user_id), [])
        if len(nodes) != 1 and isinstance(user_id, str):
            return self._by_print.get(user_id.strip(), nodes)
        return nodes

    def hint(self) -> str:
        """Return the end of the message for an unknown node, which shows what the ids look like."""
        return f"whose nodes have ids such as {self[0]!r} and {self[len(self) - 1]!r}"

    def as_text(self) -> str:
        """Return all the ids as text, for the network's digest."""
        return repr(self._values)

    @cached_property
    def _exact(self) -> dict[object, int]:
        return {user_id: node for node, user_id in enumerate(self._values)}

    @cached_property
    def _by_words(self) -> dict[tuple[str, ...], list[int]]:
        nodes: dict[tuple[str, ...], list[int]] = {}
        for node, user_id in enumerate(self._values):
            nodes.setdefault(words_of(user_id), []).append(node)
        return nodes

    @cached_property
    def _by_print(self) -> dict[str, list[int]]:
        nodes: dict[str, list[int]] = {}
        for node, user_id in enumerate(self._values):
            for text in {str(user_id), repr(user_id)}:
                nodes.setdefault(text, []).append(node)
        return nodes


class Numbers(Ids):
    """Ids that are a `range`, and so need no table."""

    def matching(self, user_id: object) -> list[int]:
        with suppress(ValueError):
            (word,) = words_of(user_id)
            return [self._values.index(int(word))]
        return []

    def hint(self) -> str:
        return f"whose nodes are {self[0]} to {self[len(self) - 1]}"


def with_names(ids: Sequence[Hashable], values_of: Callable[[str], Sequence[object]]) -> Ids:
    """Return the ids, with the nodes' names or labels as aliases.

    igraph and yEd make up the ids n0, n1 and so on. Names take the place of those, if every node has its own.
    """
    for attribute in NAMING_ATTRIBUTES:
        names = ["" if name is None else str(name) for name in values_of(attribute)]
        if not any(names):
            continue
        are_made_up = all(isinstance(each, str) and _SERIAL.fullmatch(each) for each in ids)
        if are_made_up and attribute != "label" and len(set(names) - {""}) == len(ids):
            return Ids(names, aliases=Ids(ids))
        return Ids(ids, aliases=Ids(names))
    return Numbers(ids) if isinstance(ids, range) else Ids(ids)


class Joined(Ids):
    """The ids after some nodes have been joined. A joined node has its first part's id, and answers to every part's."""

    def __init__(self, parts: Ids, node_of_part: NDArray[np.int32], first_parts: NDArray[np.int32]) -> None:
        self._parts = parts
        self._node_of_part = node_of_part
        self._first_parts = first_parts

    def __len__(self) -> int:
        return len(self._first_parts)

    def __getitem__(self, node: int) -> Hashable:
        return self._parts[int(self._first_parts[node])]

    def matching(self, user_id: object) -> list[int]:
        return sorted({int(self._node_of_part[part]) for part in self._parts.matching(user_id)})

    def as_text(self) -> str:
        return f"{self._parts.as_text()} {hashlib.sha256(self._node_of_part.data).hexdigest()}"
