"""Writing a copy's source: the sound module with its contract's names changed, and then the wrapper.

The wrapper runs in the sandbox like any other module, and plays the sound solution to learn each task's right episode.
"""

import ast
from collections.abc import Iterator, Mapping
from importlib.resources import files

from students.environments.contract import Module
from students.syntax import parse

_ENTRIES = {
    "solve": "def solve(task: str, call) -> str:\n    return _solve(task, call)\n",
    "reference": "def reference(world, call) -> str:\n    return world._play(_sound_reference, call)\n",
    "probe": (
        "def probe(world, name: str, call):\n"
        "    return world._play(lambda sound, relay: _sound_probe(sound, name, relay), call)\n"
    ),
}


def wrapped(module: Module, settings: Mapping[str, object]) -> str:
    """Return the source of a copy that keeps the module's tools, levels and optional functions.

    `settings` are the constants that the wrapper reads, by name.
    """
    entries = ["reference" if module.sees_world else "solve", *["probe"] * module.has_probe]
    tree = parse(module.source)
    _rename(tree, {"Environment": "_Sound"} | {name: f"_sound_{name}" for name in entries})
    *_, world = (node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == "_Sound")
    facts = {"_SEES_WORLD": module.sees_world, "_WRITES": module.writes_data}
    constants = (f"{name} = {value!r}" for name, value in {**settings, **facts}.items())
    wrapper = files(__package__).joinpath("wrapper.txt").read_text(encoding="utf-8")
    wrapper = wrapper.replace("    # Members\n", "\n".join(_members(module, world)))
    return "\n".join([ast.unparse(tree), *constants, _dispatcher(module), wrapper, *map(_ENTRIES.__getitem__, entries)])


def _rename(node: ast.AST, names: Mapping[str, str]) -> None:
    """Rename globals. A function's parameter hides the global of its name, and methods keep their names."""
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        hidden = {argument.arg for argument in ast.walk(node.args) if isinstance(argument, ast.arg)}
        names = {old: new for old, new in names.items() if old not in hidden}
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Name):
            child.id = names.get(child.id, child.id)
        elif isinstance(child, ast.ClassDef | ast.FunctionDef) and not isinstance(node, ast.ClassDef):
            child.name = names.get(child.name, child.name)
        _rename(child, names)


def _dispatcher(module: Module) -> str:
    """Write a function that calls a tool by its name, since the sandbox cannot look a method up."""
    cases = (f"    if name == {t.name!r}:\n        return world.{t.name}(**arguments)\n" for t in module.tools)
    return f"def _dispatch(world, name, arguments):\n{''.join(cases)}    raise ValueError(name)\n"


def _members(module: Module, world: ast.ClassDef) -> Iterator[str]:
    """Write the members that follow the sound class. Its constants come too, as the tools' signatures may use them."""
    yield from (f"    {ast.unparse(node)}\n" for node in world.body if isinstance(node, ast.Assign | ast.AnnAssign))
    parameter, level = (", level: int = 1", "level") if module.levels else ("", "None")
    yield f"    def __init__(self, seed: int{parameter}):\n        self._begin(seed, {level})\n"
    methods = {node.name: node for node in world.body if isinstance(node, ast.FunctionDef)}
    for tool in module.tools:
        arguments = ", ".join(f"{parameter.name!r}: {parameter.name}" for parameter in tool.parameters)
        method = methods[tool.name]
        head = f"    def {tool.name}({ast.unparse(method.args)}):\n        {ast.get_docstring(method, False) or ''!r}\n"
        yield f"{head}        return self._call({tool.name!r}, {{{arguments}}})\n"
    for name in sorted({"done", "user_instructions"} & methods.keys() - {tool.name for tool in module.tools}):
        yield f"    def {name}(self):\n        return self._world.{name}()\n"
