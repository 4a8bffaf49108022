"""Telling, without loading a pickle, whether this Python can run its code. Another Python's bytecode crashes it."""

import dis
import io
import pickletools
import re
import sys
from collections.abc import Iterator

THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

_NUMBERS_BEFORE_BYTECODE = 6  # A code object is made from its counts of arguments and the like, and then its bytecode.


def can_run(pickled: bytes, python: str | None) -> bool:
    """Tell whether a pickle has no code, or only code for this Python.

    Args:
        python: The version that made it. If that was not recorded, the bytecode itself is examined.
    """
    if python == THIS_PYTHON:
        return True
    return all(python is None and _is_native(each) for each in _bytecodes(pickled))


def _bytecodes(pickled: bytes) -> Iterator[bytes]:
    """Yield the bytecode of each function that cloudpickle has stored whole."""
    if b"CodeType" not in pickled:
        return
    numbers = 0
    for operation, argument, _ in pickletools.genops(pickled):
        if isinstance(argument, bytes) and numbers >= _NUMBERS_BEFORE_BYTECODE:
            yield argument
        if operation.name != "FRAME":
            numbers = numbers + 1 if operation.name.startswith("BININT") else 0


def _is_native(bytecode: bytes) -> bool:
    """Tell whether bytecode has this Python's instructions, each followed by as many empty cache entries as it needs.

    Both differ from version to version. The disassembler skips the entries that it expects, so it lists the very
    instructions that are there only if the layout is its own.
    """
    listing = io.StringIO()
    try:
        dis.dis(bytecode, file=listing)
    except (LookupError, ValueError):
        return False
    listed = re.findall(r"^[\sL\d:>]*?([A-Z][A-Z_\d]+)(?: |$)", listing.getvalue(), re.MULTILINE)
    present = [dis.opname[number] for number in bytecode[::2] if number != dis.opmap["CACHE"]]
    return listed == present and "RESUME" in present
