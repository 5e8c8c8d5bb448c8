"""Which part of the package may import which."""

import ast
import graphlib
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import extension
from workspace import CLONE, import_root

# A part is a top-level folder or module. Each may import itself, and these others.
MAY_IMPORT = {
    "core": set(),
    "scene": {"core"},
    "shaders": {"scene", "core"},
    "api": {"scene", "core"},
    "operators": {"api", "shaders", "scene", "core"},
    "ui": {"operators", "api", "shaders", "scene", "core"},
    "__init__": {"ui", "operators", "api", "shaders", "scene", "core"},
}
# Within `core` and `scene`, each folder or module may import only those before it.
ORDERS = {
    "core": [
        *("basics", "shading", "air", "generators", "landform", "mesh", "heightmaps", "layers", "field"),
        *(
            "queries",
            "sculpt",
            "erosion",
            "walking",
            "column_grid",
            "creases",
            "crumbs",
            "chunks",
            "light",
            "water",
            "far",
        ),
        *("thinning", "hiding", "plugs"),
        *("columns", "visible", "detail", "plants", "render", "export", "presets", "warm_up"),
    ],
    "scene": [
        *("blender", "session", "look", "settings", "stored", "ground", "edit", "heightmaps"),
        *("render", "export", "viewport", "summary", "lifecycle"),
    ],
}
MOST_MODULES = 20  # in one folder
CORE_LIBRARIES = {"llvmlite", "numba", "numpy", *sys.stdlib_module_names}


def imports(file, source):
    """Yields the line, the top-level name and whether it is relative, for each import however nested."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name.partition(".")[0], False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.lineno, node.module.partition(".")[0], False
        elif isinstance(node, ast.ImportFrom):
            package = file.parts[: -node.level] if node.level <= len(file.parts) else ("..",)
            for alias in node.names:
                yield node.lineno, [*package, *(node.module or alias.name).split(".")][0], True


def violations(file, source):
    part = file.parts[0].removesuffix(".py")
    if part not in MAY_IMPORT:
        return [f"{file}: {part} has no import rule"]
    found = []
    for line, name, is_relative in imports(file, source):
        if is_relative:
            allowed = name == part or name in MAY_IMPORT[part]
        elif part == "core":
            allowed = name in CORE_LIBRARIES
        else:
            # The package's name depends on where it is installed, so only relative imports can reach it.
            allowed = name not in {"karst", "bl_ext", *MAY_IMPORT}
        if not allowed:
            found.append(f"{file}:{line}: {part} may not import {'.' * is_relative}{name}")
    return found


def test_the_source_keeps_the_import_rules():
    files = [file for file in extension.source_files() if file.suffix == ".py"]
    assert Path("core/__init__.py") in files
    assert [found for file in files for found in violations(file, (CLONE / file).read_bytes())] == []


def imported_files(file, source, files):
    """Yields the project's files that one imports, also inside functions and for type checks."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = Path(*file.parts[: -node.level], *(node.module or "").split("."))
            for alias in node.names:
                options = (module / f"{alias.name}.py", Path(f"{module}.py"), module / "__init__.py")
                yield next(option for option in options if option in files)


def circle_in(sources):
    """Returns files that import one another in a circle, or an empty list."""
    graph = {file: set(imported_files(file, source, sources)) for file, source in sources.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


@pytest.fixture
def sources():
    return {file: (CLONE / file).read_bytes() for file in extension.source_files() if file.suffix == ".py"}


def imports_against_the_order(sources):
    def rank(file):
        name = Path(file.parts[1]).stem
        return -1 if name == "__init__" else ORDERS[file.parts[0]].index(name)

    return [
        f"{file} imports {other}"
        for file, source in sources.items()
        for other in imported_files(file, source, sources)
        if file.parts[0] in ORDERS and other.parts[0] == file.parts[0] and rank(other) > rank(file)
    ]


def test_each_folder_imports_only_those_before_it(sources):
    assert imports_against_the_order(sources) == []
    sources[Path("scene/look/sun.py")] += b"\ndef late():\n    from ..ground import region\n"
    assert len(imports_against_the_order(sources)) == 1


def test_only_the_table_of_versions_knows_a_generator(sources):
    """Apart from later generators, which may build on it."""

    def is_a_generator_s(file):
        return Path("core/generators") in file.parent.parents

    users = {
        file
        for file, source in sources.items()
        for other in imported_files(file, source, sources)
        if is_a_generator_s(other) and not is_a_generator_s(file)
    }
    assert users == {Path("core/landform.py")}


def test_only_one_module_uses_numba_itself(sources):
    users = {
        file for file, source in sources.items() for _, name, _ in imports(file, source) if name == "numba"
    }
    assert users == {Path("core/basics/jit.py")}


def test_no_folder_has_too_many_modules(sources):
    counts = Counter(file.parent for file in sources if file.name != "__init__.py")
    assert [folder for folder, count in counts.items() if count > MOST_MODULES] == []


def test_no_imports_form_a_circle(sources):
    assert circle_in(sources) == []
    sources[Path("scene/session/live.py")] += b"\ndef late():\n    from ..viewport.streaming import tick\n"
    assert Path("scene/session/live.py") in circle_in(sources)


def test_only_the_top_calls_operators_of_its_own_by_name():
    lower = [file for file in extension.source_files() if file.parts[0] in {"core", "scene", "shaders"}]
    assert [file for file in lower if b"bpy.ops.karst" in (CLONE / file).read_bytes()] == []


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("core/a.py", "import bpy"),
        ("core/a.py", "import os, gpu.types"),
        ("core/mesh/a.py", "def late():\n    from mathutils import Vector"),
        ("core/a.py", "from ..scene import settings"),
        ("core/mesh/__init__.py", "from ... import api"),
        ("core/a.py", "from ...core import b"),
        ("scene/a.py", "from .. import core, shaders"),
        ("scene/a.py", "from karst.core import b"),
        ("shaders/a.py", "from ..api import Terrain"),
        ("api.py", "from .shaders.draw import b"),
        ("operators/a.py", "from ..ui import b"),
        ("cli.py", ""),
    ],
)
def test_the_checker_reports_a_broken_rule(file, source):
    assert len(violations(Path(file), source)) == 1


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("core/mesh/a.py", "import math, numpy\nfrom ..jit import kernel\nfrom . import ui"),
        ("api.py", "import bpy\nfrom . import scene\nfrom .core.errors import KarstError"),
        ("operators/a.py", "from .. import api\nfrom ..shaders import draw"),
    ],
)
def test_the_checker_accepts_allowed_imports(file, source):
    assert violations(Path(file), source) == []


def test_importing_the_package_loads_neither_bpy_nor_numba(tmp_path):
    # Empty stand-ins, so that even an import whose failure would be caught shows up.
    for name in ("bpy", "numba"):
        (tmp_path / f"{name}.py").touch()
    script = "import sys; sys.path[:0] = sys.argv[1:]; import karst; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path, import_root()], text=True)
    assert set(output.split()) & {"karst", "bpy", "numba"} == {"karst"}
