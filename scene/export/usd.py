"""Writes USD with Blender's exporter, and with USD's own library for what that cannot say."""

import importlib.util
import shutil
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from . import completeness
from .files import Stage
from .scratch import Scratch

# Custom properties of objects, by which their prims are found. The exporter alters names.
LEVEL = "level_of_detail"
COLLIDER = "is_collider"
_PROPERTY_PREFIX = "userProperties:"

_PACKAGE_ALIGNMENT = 64  # bytes. Each file in a .usdz starts at a multiple of it.
_ZIP_HEADER_SIZE = 30  # bytes before a file's name
_FIELD_HEADER_SIZE = 4  # bytes before an extra field's data: its kind and its length
_PADDING_FIELD = 0x1986  # the kind of extra field that USD's own tools pad with


def has_library() -> bool:
    """Return whether Python can edit USD. Blender's downloads can, but the `bpy` module of 4.3 cannot."""
    if hasattr(bpy.utils, "expose_bundled_modules"):  # which only the `bpy` module needs
        bpy.utils.expose_bundled_modules()
    return importlib.util.find_spec("pxr") is not None


def write(stage: Stage, collection: bpy.types.Collection, scratch: Scratch) -> None:
    """Write objects that are in metres as the stage's file, in any of USD's formats."""
    if stage.file.suffix != ".usdz":
        _write_layer(stage.file, collection, scratch)
        return
    # Blender would pack its layer before that could be edited or checked.
    contents = stage.scratch_folder / "package"
    contents.mkdir()
    layer = contents / f"{stage.file.stem}.usdc"
    _write_layer(layer, collection, scratch)
    _pack(layer, stage.file)


def _write_layer(path: Path, collection: bpy.types.Collection, scratch: Scratch) -> None:
    """Write one USD layer, with its pictures in a folder "textures" beside it."""
    # A new scene's unit is the metre. Blender 4.3 would write the user's unit scale into the file.
    scene = scratch.make_scene(collection)
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]), _editing():
        bpy.ops.wm.usd_export(
            filepath=str(path), collection=collection.name, use_instancing=True, convert_world_material=False
        )
    completeness.check(path)
    for picture in scratch.picture_files:  # the exporter hides a failure to copy one
        (path.parent / "textures").mkdir(exist_ok=True)
        shutil.copyfile(picture, path.parent / "textures" / picture.name)


@contextmanager
def _editing() -> Iterator[None]:
    """Have the exporter call `_edit` before it saves. Reopening fails at accented paths on Windows."""
    if not has_library():
        yield
        return
    errors: list[Exception] = []

    class KarstUsdHook(bpy.types.USDHook):
        bl_idname = "karst_export"
        bl_label = "Karst"

        @staticmethod
        def on_export(context: Any) -> bool:
            try:
                _edit(context.get_stage())
            except Exception as error:  # noqa: BLE001 - Blender would only print it, and save all the same
                errors.append(error)
            return True

    bpy.utils.register_class(KarstUsdHook)
    try:
        yield
    finally:
        bpy.utils.unregister_class(KarstUsdHook)
    if errors:
        raise errors[0]


def _edit(stage: Any) -> None:
    """Hide the collider, and add the variants and instances. The exporter would leave hidden objects out."""
    prims = list(stage.Traverse())
    for prim in prims:
        if prim.HasAttribute(_PROPERTY_PREFIX + COLLIDER):
            _hide(prim)
    _make_variants([prim for prim in prims if prim.HasAttribute(_PROPERTY_PREFIX + LEVEL)])
    _make_instances(stage)


def _make_variants(levels: list[Any]) -> None:
    """Give the levels' parent a variant set "LOD", which shows one of them: at first the finest."""
    if not levels:
        return
    stage = levels[0].GetStage()
    paths = {prim.GetAttribute(_PROPERTY_PREFIX + LEVEL).Get(): prim.GetPath() for prim in levels}
    variants = levels[0].GetParent().GetVariantSets().AddVariantSet("LOD")
    for shown in sorted(paths):
        variants.AddVariant(f"LOD{shown}")
        variants.SetVariantSelection(f"LOD{shown}")
        with variants.GetVariantEditContext():
            for level, path in paths.items():
                stage.GetPrimAtPath(path).SetActive(level == shown)
    variants.SetVariantSelection("LOD0")


def _hide(collider: Any) -> None:
    """Hide a collider's prim and also its mesh, since not every reader asks a prim's parent."""
    from pxr import Usd, UsdGeom  # type: ignore[import-not-found]  # only Blender has it

    for prim in Usd.PrimRange(collider):
        imageable = UsdGeom.Imageable(prim)
        imageable.CreateVisibilityAttr(UsdGeom.Tokens.invisible)
        imageable.CreatePurposeAttr(UsdGeom.Tokens.guide)


def _make_instances(stage: Any) -> None:
    """Turn Blender 4.3's references to a mesh into instances. A renderer would load a copy for each."""
    from pxr import Sdf

    layer = stage.GetRootLayer()
    copies = [
        layer.GetPrimAtPath(prim.GetPath())
        for prim in stage.Traverse()
        if prim.GetTypeName() == "Mesh" and prim.HasAuthoredReferences()
    ]
    with Sdf.ChangeBlock():
        for mesh in copies:
            # An instance shares what lies below it, so it is the mesh's parent that has to be one.
            (original,) = mesh.referenceList.prependedItems
            parent = mesh.nameParent
            del parent.nameChildren[mesh.name]
            parent.referenceList.Prepend(Sdf.Reference(primPath=original.primPath.GetParentPath()))
            parent.instanceable = True


def _pack(layer: Path, package: Path) -> None:
    """Write a .usdz of a layer and its textures. USD's library could, but may be absent."""
    textures = sorted(layer.parent.glob("textures/*"))
    with package.open("wb") as file, zipfile.ZipFile(file, "w") as archive:
        for path in (layer, *textures):  # readers open the first
            entry = zipfile.ZipInfo(path.relative_to(layer.parent).as_posix())
            start = file.tell() + _ZIP_HEADER_SIZE + len(entry.filename.encode()) + _FIELD_HEADER_SIZE
            padding = -start % _PACKAGE_ALIGNMENT
            entry.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
            archive.writestr(entry, path.read_bytes())
