"""Source that works here, but not in the official builds for Windows or macOS."""

import ast
from pathlib import Path

import pytest

import extension
from workspace import CLONE

# Blender's own properties and operators' properties that may start with //.
PATH_PROPERTIES = {"filepath", "filepath_raw", "directory"}


def _is_blender_path(node):
    """Say whether an expression reads such a property. The open file's own path is always absolute."""
    if isinstance(node, ast.BoolOp):
        return any(map(_is_blender_path, node.values))
    is_property = isinstance(node, ast.Attribute) and node.attr in PATH_PROPERTIES
    return is_property and ast.unparse(node) != "bpy.data.filepath"


def _calls(node, *names):
    return [call for call in ast.walk(node) if isinstance(call, ast.Call) and ast.unparse(call.func) in names]


def paths_read_too_early(source):
    """Return the lines where pathlib gets a path that Blender has yet to make absolute.

    On Windows, `Path("//a/b.png")` is a network share, with no name and no suffix.
    """
    tree = ast.parse(source)
    early = [call for call in _calls(tree, "Path") if any(map(_is_blender_path, call.args))]
    early += [call for call in _calls(tree, "bpy.path.abspath") if _calls(call, "Path")]
    return [call.lineno for call in early]


@pytest.mark.parametrize(
    ("source", "is_wrong"),
    [
        ("Path(settings.filepath).suffix", True),
        ("Path(self.directory, name)", True),
        ("Path(bpy.path.abspath(str(Path(path))))", True),
        ("Path(bpy.path.abspath(image.filepath))", False),
        ("Path(bpy.data.filepath or 'terrain')", False),
    ],
)
def test_the_path_checker(source, is_wrong):
    assert bool(paths_read_too_early(source)) == is_wrong


def sources(suffix):
    return {file: (CLONE / file).read_text() for file in extension.source_files() if file.suffix == suffix}


def test_pathlib_never_gets_a_path_that_is_relative_to_the_blend():
    found = sources(".py")
    assert Path("scene/blender/paths.py") in found
    assert [f"{file}:{line}" for file, text in found.items() for line in paths_read_too_early(text)] == []


def test_no_shader_writes_its_depth():
    """Metal needs that declared, which Python cannot do before Blender 4.5."""
    found = sources(".glsl")
    assert found
    assert [file for file, text in found.items() if "gl_FragDepth" in text] == []
