"""Datablocks that exist only while Blender writes a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from ...core.basics.errors import KarstError


class Scratch:
    def __init__(self) -> None:
        self.made: list[bpy.types.ID] = []
        self.renamed: list[tuple[bpy.types.ID, str]] = []

    @property
    def images(self) -> list[bpy.types.Image]:
        """The pictures that the materials read."""
        return [block for block in self.made if isinstance(block, bpy.types.Image) and block.users]

    @property
    def picture_files(self) -> list[Path]:
        """The files of those pictures, which exporters copy."""
        return [Path(bpy.path.abspath(image.filepath)) for image in self.images]

    def keep(self, block: Any) -> Any:
        self.made.append(block)
        return block

    def named(self, blocks: bpy.types.bpy_prop_collection, name: str, block: Any) -> Any:
        """Engines go by names, so whatever has this one lends it."""
        self.keep(block)
        owner = block.name != name and blocks.get((name, None))
        if owner and not owner.override_library and owner not in self.made:
            self.renamed.append((owner, name))
            owner.name = f"Karst Lent {len(self.renamed)}"
            block.name = name
        return block

    def new(self, blocks: bpy.types.bpy_prop_collection, name: str, *arguments: Any, **options: Any) -> Any:
        return self.named(blocks, name, blocks.new(name, *arguments, **options))

    def scene_of(self, collection: bpy.types.Collection) -> bpy.types.Scene:
        """Return a new scene with only that collection, and of its name."""
        scene = self.new(bpy.data.scenes, collection.name)
        scene.frame_current = bpy.context.scene.frame_current
        scene.collection.children.link(collection)
        scene.view_layers[0].update()
        return scene


@contextmanager
def scratch() -> Iterator[Scratch]:
    held = Scratch()
    try:
        yield held
    except RuntimeError as error:  # from Blender's writers
        cause = str(error).partition("\nLocation:")[0].strip().rpartition("\n")[2]  # a traceback's last line
        raise KarstError(f"Blender could not write the file: {cause}") from error
    finally:
        bpy.data.batch_remove(held.made)
        for block, name in reversed(held.renamed):
            block.name = name
