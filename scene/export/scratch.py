"""Datablocks that exist only while Blender writes a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

from ...core.basics.errors import KarstError


class Scratch:
    """The temporary datablocks of one `scratch_data` block."""

    def __init__(self) -> None:
        self.datablocks: list[bpy.types.ID] = []
        self.renamed: list[tuple[bpy.types.ID, str]] = []  # the user's datablocks, with the names they lent

    @property
    def images(self) -> list[bpy.types.Image]:
        """The pictures that the materials read."""
        return [block for block in self.datablocks if isinstance(block, bpy.types.Image) and block.users]

    @property
    def picture_files(self) -> list[Path]:
        """The files of those pictures, which exporters copy."""
        return [Path(bpy.path.abspath(image.filepath)) for image in self.images]

    def track(self, block: Any) -> Any:
        """Note a datablock for removal at the end, and return it."""
        self.datablocks.append(block)
        return block

    def track_as(self, blocks: bpy.types.bpy_prop_collection, name: str, block: Any) -> Any:
        """Track and return a datablock of `blocks`. If one of the user's has `name`, it lends that to this.

        Engines go by names, so Blender's ".001" would not do.
        """
        self.track(block)
        if block.name == name:
            return block
        owner = blocks.get((name, None))  # a local one, and none from a library
        if owner and not owner.override_library and owner not in self.datablocks:
            self.renamed.append((owner, name))
            owner.name = f"Karst Lent {len(self.renamed)}"
            block.name = name
        return block

    def new(self, blocks: bpy.types.bpy_prop_collection, name: str, *arguments: Any, **options: Any) -> Any:
        """Return a new temporary datablock of that name. The other arguments are those of `blocks.new`."""
        return self.track_as(blocks, name, blocks.new(name, *arguments, **options))

    def make_scene(self, collection: bpy.types.Collection) -> bpy.types.Scene:
        """Return a new scene with only that collection, and of its name."""
        scene = self.new(bpy.data.scenes, collection.name)
        scene.frame_current = bpy.context.scene.frame_current
        scene.collection.children.link(collection)
        scene.view_layers[0].update()
        return scene


@contextmanager
def scratch_data() -> Iterator[Scratch]:
    """Yield a `Scratch`, and afterwards remove its datablocks and give back the names that they borrowed.

    An error of Blender's within the block becomes a `KarstError`.
    """
    scratch = Scratch()
    try:
        yield scratch
    except RuntimeError as error:  # from Blender's writers
        message, _, _ = str(error).partition("\nLocation:")
        _, _, cause = message.strip().rpartition("\n")  # a traceback's last line
        raise KarstError(f"Blender could not write the file: {cause}") from error
    finally:
        bpy.data.batch_remove(scratch.datablocks)
        for block, name in reversed(scratch.renamed):
            block.name = name
