"""Every public name has a docstring, and so has every parameter of one."""

import inspect
import re

import pytest

import fsqs

PUBLIC = {name: value for name in fsqs.__all__ if callable(value := getattr(fsqs, name))}


def ours(value):
    return (getattr(value, "__module__", None) or "").split(".")[0] == "fsqs"


def undocumented(function, text):
    """Return the parameters that have no entry in `text`, and that it doesn't name in backticks."""
    names = inspect.signature(function).parameters.keys() - {"self"}
    return sorted(name for name in names if not re.search(rf"^\s*\**{name}: \S|`{name}\b", text, re.MULTILINE))


def class_text(cls):
    """Join the docstrings of a class, its bases and their fields."""
    bases = list(filter(ours, cls.__mro__))
    fields = re.findall(r'^    (\w+): .*\n    """(.*)', "".join(map(inspect.getsource, bases)), re.MULTILINE)
    return "\n".join([*(base.__doc__ or "" for base in bases), *map(": ".join, fields)])


def methods(cls):
    members = inspect.getmembers(cls, lambda member: inspect.isroutine(member) and ours(member))
    return {name: member for name, member in members if callable(member) and (name[0] != "_" or name == "__call__")}


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_parameter_is_documented(name):
    value = PUBLIC[name]
    assert value.__doc__
    if inspect.isclass(value):
        takes_only_a_message = issubclass(value, Exception) and not inspect.isfunction(value.__init__)
        missing = {} if takes_only_a_message else {name: undocumented(value, class_text(value))}
        for method_name, method in methods(value).items():
            assert inspect.getdoc(method), method_name
            missing[method_name] = undocumented(method, inspect.getdoc(method))
    else:
        missing = {name: undocumented(value, value.__doc__)}
    assert {where: names for where, names in missing.items() if names} == {}


def test_a_parameter_that_is_only_a_word_of_the_prose_is_found():
    def scale(rows, factor, *more, seed=0): ...

    assert undocumented(scale, "Multiply `rows` by a factor.\n\n*more: Further rows.") == ["factor", "seed"]
