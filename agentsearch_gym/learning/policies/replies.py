"""Reading the move from a reply, as language models write them."""

import re
from collections.abc import Sequence

_LONGEST_QUOTE = 80  # characters

# Some servers leave the opening tag out, and a reply that was cut short lacks the closing one.
_THOUGHTS = re.compile(r"<think>.*?(?:</think>|\Z)|\A(?:(?!<think>).)*?</think>", re.DOTALL | re.IGNORECASE)
_COMPASS_POINT = re.compile(
    r"""
    (?<![^\W_])(?<!\w['\u2019])  # It begins a word, which the S of IT'S does not.
    (?:
        (?i: (?P<first>north|south) (?:[ _\-\u2010-\u2014]?(?P<second>east|west))? | (?P<alone>east|west) ) (?i:wards?)?
      | (?P<letters>[NS][EW]?|[EW])
    )
    (?![^\W_])
    """,
    re.VERBOSE,
)
_ONE_WORD = re.compile(r"[\W_]*(?P<word>[^\W_]+)[\W_]*")
_WHOLE_NUMBER = re.compile(r"(?<![^\W_])(?<!\d\.)\d+(?![^\W_]|\.\d)")


def action_named(reply: object, names: Sequence[str]) -> int | None:
    """Return the action of the last move that a reply names outside its thoughts, or None if it names none.

    Args:
        names: The name of each action: compass points such as "NE", or on a graph the numbers of nodes.
    """
    if not isinstance(reply, str):
        return None
    said = _THOUGHTS.sub(" ", reply)
    if (bare := _ONE_WORD.fullmatch(said)) and bare["word"].upper() in names:
        return names.index(bare["word"].upper())
    if all(name.isdigit() for name in names):  # Other numbers, such as costs and the goal, are not moves.
        named = [number for number in _WHOLE_NUMBER.findall(said) if number in names]
    else:
        named = [_abbreviated(point) for point in _COMPASS_POINT.finditer(said)]
    # With four moves, "north-east" is no move, and neither half of it was meant.
    if named and named[-1] in names:
        return names.index(named[-1])
    return None


def _abbreviated(point: re.Match[str]) -> str:
    if point["letters"]:
        return point["letters"]
    words = filter(None, point.group("first", "second", "alone"))
    return "".join(word[0] for word in words).upper()


def quoted(reply: object) -> str:
    """Show the start of a reply on one line, with its control characters escaped."""
    if not isinstance(reply, str):
        return f"of type {type(reply).__name__}"
    if len(reply) > _LONGEST_QUOTE:
        return f"{reply[:_LONGEST_QUOTE]!r}…"
    return repr(reply)
