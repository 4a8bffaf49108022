"""Compiled code is reused between processes, and never once anything that went into it has changed."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import PureWindowsPath
from types import SimpleNamespace
from typing import NamedTuple

import numba
import pytest

from agentsearch_gym.jit import cache, clock, kernel
from agentsearch_gym.jit.dependencies import dependency_digest

HELPERS = """
import enum, os
from typing import NamedTuple
import numba, numpy as np
from numba.extending import intrinsic, overload, overload_method, register_jitable
from agentsearch_gym.jit import generic, kernel

CONSTANT, TABLE, OUTSIDE = EDIT, np.array([0, EDIT]), int(os.environ["OUTSIDE"])

@kernel
def helper(): return EDIT
@kernel
def with_default(x=EDIT): return x
@kernel
def read_from(module): return module.CONSTANT
@kernel
def count_down(n): return EDIT if n == 0 else count_down(n - 1)
@numba.njit
def plain(): return EDIT
@register_jitable
def jitable(): return EDIT
@numba.vectorize
def ufunc(x): return EDIT

def overloaded(): pass
@overload(overloaded)
def _(): return lambda: EDIT
@overload_method(numba.types.Integer, "edited")
def _(n): return lambda n: EDIT
@intrinsic
def emitted(context): return numba.int64(), lambda context, *_: context.get_constant(numba.int64, EDIT)

def closing_over(value): return kernel(lambda: value)
closure = closing_over(EDIT)
in_a_tuple = (helper,)

class Level(enum.IntEnum):
    ONLY = EDIT
class Special(NamedTuple):
    value: int
@generic
def operation(thing): return EDIT
@generic
def specialised(thing): return 0
specialised.on(Special)(lambda thing: EDIT)
Ordered = NamedTuple("Ordered", [("a", int), ("b", int)][:: 1 if EDIT == 1 else -1])
"""
USES = {
    "guarded_import": "helper()",
    "constant": "CONSTANT",
    "array": "package.helpers.TABLE[1]",
    "environment": "package.helpers.OUTSIDE",
    "module_in_a_package": "package.helpers.helper()",
    "module_as_argument": "package.helpers.read_from(package.helpers)",
    "default": "package.helpers.with_default()",
    "recursion": "package.helpers.count_down(3)",
    "njit": "package.helpers.plain()",
    "register_jitable": "package.helpers.jitable()",
    "overload": "package.helpers.overloaded()",
    "overload_method": "len(pair).edited()",
    "intrinsic": "package.helpers.emitted()",
    "closure": "package.helpers.closure()",
    "tuple": "package.helpers.in_a_tuple[0]()",
    "enum": "package.helpers.Level.ONLY.value",
    "generic": "package.helpers.operation(pair)",
    "generic_version": "package.helpers.specialised(package.helpers.Special(0))",
    "argument_fields": "pair.a",
    "inner_function": "(lambda: helper())()",
    "ufunc": "package.helpers.ufunc(0)",
}
USER = """
from agentsearch_gym.jit import kernel
if True:
    import package.helpers
try:
    from package.helpers import CONSTANT, helper
except ImportError:
    pass
""" + "".join(f"@kernel\ndef use_{name}(pair): return {use}\n" for name, use in USES.items())


@pytest.fixture
def python(tmp_path):
    def python(script, **variables):
        """Run a script in a new process, and return what it printed as JSON."""
        variables = {"AGENTSEARCH_CACHE": str(tmp_path / "cache"), "PYTHONPATH": os.pathsep.join(sys.path)} | variables
        for folder in list(tmp_path.rglob("__pycache__")):  # Python misses an edit of equal length within a second
            shutil.rmtree(folder)
        command = [sys.executable, "-c", f"import json\n{script}"]
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, timeout=300))

    return python


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTSEARCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def answer(function, *arguments):
    """Call a new kernel of this function, and also return whether its code came from the cache."""
    compiled = kernel(function)
    return compiled(*arguments), bool(compiled.entry.stats.cache_hits)


def double(x):
    return 2 * x


def test_an_edit_recompiles_the_kernels_that_depend_on_it_and_no_others(python, tmp_path):
    (tmp_path / "package").mkdir()
    script = f"""
import user, package.helpers
pair, uses = package.helpers.Ordered(1, 2), {{name: getattr(user, "use_" + name) for name in {[*USES, "nothing"]}}}
answers = {{name: int(use(pair if name == "argument_fields" else (1, 2))) for name, use in uses.items()}}
print(json.dumps([answers, [name for name, use in uses.items() if not use.entry.stats.cache_hits]]))
"""

    def run(edit, top=""):
        (tmp_path / "package" / "helpers.py").write_text(top + HELPERS.replace("EDIT", str(edit)))
        (tmp_path / "user.py").write_text(f"{top}{USER}@kernel\ndef use_nothing(pair): return 0")
        answers, compiled = python(script, OUTSIDE=str(edit))
        assert answers == dict.fromkeys(USES, edit) | {"nothing": 0}
        return compiled

    assert run(1) == [*USES, "nothing"]
    assert run(2, top="# Every line moves down.\n") == [*USES]
    assert run(1, top="pair = a = 'named like an attribute'\n") == ["recursion", "ufunc"]  # never stored


def test_what_one_process_stores_misleads_no_later_one(python, tmp_path):
    """Three cases share their processes, since starting one is most of the cost."""
    header = "from agentsearch_gym.jit import kernel\n"
    edited = header + "@kernel\ndef value(): return {}"
    functions = {"inner": "VALUE", "first": "inner()", "second": "inner() + 0"}
    kernels = "".join(f"@kernel\ndef {name}(): return {body}\n" for name, body in functions.items())
    (tmp_path / "edited.py").write_text(edited.format(1))
    (tmp_path / "changed.py").write_text(f"{header}VALUE = 1\n{kernels}")
    (tmp_path / "closures.py").write_text(f"""{header}
def times(factor):
    inner = kernel(inline=False)(lambda x: factor * x)
    return kernel(lambda x: inner(x))
""")

    def run(factors, first=""):
        return python(f"""
import changed, closures, edited
{first}
changed.VALUE = 2
print(json.dumps({{
    "file edited after import": edited.value(),
    "value changed after a callee was compiled": changed.second(),
    "closures": [closures.times(factor)(10) for factor in {factors}],
}}))
""")

    runs = [run([2], f"open('edited.py', 'w').write({edited.format(2)!r}); changed.first()"), run([3]), run([2, 3])]
    assert {case: [each[case] for each in runs] for case in runs[0]} == {
        "file edited after import": [1, 2, 2],
        "value changed after a callee was compiled": [1, 2, 2],  # numba has frozen the value in the first
        "closures": [[20], [30], [20, 30]],
    }


def test_a_named_tuple_of_a_script_comes_back_as_its_own_class(own_cache):
    for _ in range(2):
        local = namedtuple("local", "a")
        assert type(kernel(lambda pair: pair)(local(1))) is local


class Square(NamedTuple):
    side: int


class Circle(NamedTuple):
    radius: int


def test_a_generic_operation_counts_with_its_implementations_for_the_classes_in_use():
    def digest(**implementations):
        by_class = {globals()[name]: kernel(function) for name, function in implementations.items()}
        return dependency_digest(SimpleNamespace(py_func=double, implementations=by_class), numba.typeof((Square(1),)))

    def halve(x):
        return x // 2

    assert len({None, digest(), digest(Square=double), digest(Square=halve)}) == 4
    assert digest(Square=double) == digest(Circle=halve, Square=double)


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: b"",
        lambda stored: stored[:-100],
        lambda stored: stored[::-1],
        lambda stored: stored.replace(b"ELF", b"elf").replace(b"double", b"treble"),
    ],
    ids=["empty", "cut", "garbage", "altered"],
)
def test_a_damaged_file_is_a_miss_and_is_mended(damage, own_cache):
    assert answer(double, 4) == (8, False)
    (file,) = own_cache.rglob("*.nbc")
    file.write_bytes(damage(file.read_bytes()))
    assert [answer(double, 4), answer(double, 4)] == [(8, False), (8, True)]


def test_a_cache_that_cannot_be_written_is_done_without(own_cache):
    own_cache.write_text("a file")
    assert [answer(double, 4), answer(double, 4)] == [(8, False), (8, False)]


def test_the_least_recently_used_files_are_pruned(own_cache, monkeypatch):
    monkeypatch.setattr(cache, "FILES_KEPT", 2)
    for argument in (1, 1.5):
        answer(double, argument)
    for file in own_cache.rglob("*.nbc"):
        os.utime(file, (0, 0))
    assert [answer(double, argument)[1] for argument in (1, 1j, 1, 1.5)] == [True, False, True, False]


def test_paths_fit_windows_under_a_users_default_folder(own_cache):
    def function():
        return 1

    function.__qualname__ = "a_très_long_name." * 30
    answer(function)
    (file,) = own_cache.rglob("*.nbc")
    user = "u" * 20 + "." + "D" * 15  # the longest account name, with the longest domain
    folder = PureWindowsPath("C:/Users", user, "AppData/Local/agentsearch-gym/agentsearch-gym/Cache")
    assert len(str(folder / file.relative_to(own_cache))) <= 259


def test_with_the_jit_off_kernels_and_their_copies_are_plain_python(python, tmp_path):
    script = """
import sys
from agentsearch_gym.jit import kernel
@kernel
def outer(x, step=1): return callee(x) + step
@kernel
def inner(x): return sys.getsizeof(x) * 0 + 2**70
print(outer.calling(callee=inner)(0))
"""
    assert python(script, NUMBA_DISABLE_JIT="1") == 2**70 + 1
    assert not (tmp_path / "cache").exists()


def test_the_clock_stands_still_while_compiling(monkeypatch):
    ticks = itertools.count()
    monkeypatch.setattr(clock._pauses, "seconds", 0)
    monkeypatch.setattr(clock, "time", SimpleNamespace(perf_counter=lambda: next(ticks), thread_time=lambda: 0))
    compiled = kernel(double)
    compiled(1)
    paused = clock._pauses.seconds
    compiled(1.5)  # compiles again, for another type
    assert clock._pauses.seconds > paused
    assert clock.running_seconds() == next(ticks) - 1 - clock._pauses.seconds
