"""Brings terrains of format 1 up to format 2, without moving their ground. Loads no numba by itself."""

from contextlib import suppress

import bpy

from ...core.basics.errors import KarstError
from ..blender import motion, space
from ..look import sun, torches
from ..session import carrying, terrains
from ..stored import erosion_entries


def upgrade_all() -> None:
    """Upgrade every terrain in the file that needs it."""
    for terrain in terrains.in_file():
        upgrade(terrain)


def upgrade(terrain: bpy.types.Object) -> None:
    """Give the terrain's erosions layers, and let it carry its objects. A linked one is read as it is."""
    if terrain.karst.format_version != 1 or terrains.is_linked(terrain):
        return
    _add_erosion_layers(terrain)
    terrain.karst.format_version = 2
    # Under an animated terrain, objects that came along would lie elsewhere in other frames.
    if not motion.can_move(terrain):
        for obj in _objects_to_carry(terrain):
            carrying.carry(terrain, obj)
    _adopt_box_builds(terrain)


def fill_in_settings(terrain: bpy.types.Object) -> None:
    """Work out the settings that format 1 did not store, from those that it did."""
    settings = terrain.karst
    if not settings.is_property_set("typed_snow_line"):
        settings.typed_snow_line = settings.snow_line
    if not settings.is_property_set("time_of_day"):
        sun.read_clock(terrain)


def _adopt_box_builds(terrain: bpy.types.Object) -> None:
    """Make the box builds that still lie where they were built the terrain's children."""
    if terrain.users < 2:  # it has none, since each would count as a user
        return
    from ..ground import builds

    for obj in builds.unmoved_builds(terrain, bpy.data.objects):
        if not (obj.parent or obj.library):
            builds.parent_to_terrain(obj, terrain)


def _add_erosion_layers(terrain: bpy.types.Object) -> None:
    """Give each stored erosion a layer if it has none. The active layer stays the active one."""
    settings = terrain.karst
    names = [name for name in settings.erosion_names if not erosion_entries.find(terrain, name)]
    if not names:
        return
    from . import entries

    has_active = 0 <= settings.active_layer < len(settings.stack)
    active_number = settings.stack[settings.active_layer].number if has_active else None
    for name in names:
        entries.add_erosion(terrain, name)
    if active_number is not None:
        settings.active_layer = entries.index_of(terrain, active_number)


def _objects_to_carry(terrain: bpy.types.Object) -> list[bpy.types.Object]:
    """Return its layers' objects and its boxes, and the torches of the scenes that have no other terrain."""
    settings = terrain.karst
    objects = [settings.region, settings.section, *(entry.object for entry in settings.stack)]
    for scene in terrain.users_scene:
        if sum(map(space.is_terrain, scene.objects)) == 1:
            objects += filter(torches.is_torch, scene.objects)
    return [obj for obj in objects if obj]


def separate_erosion_stores() -> None:
    """Give duplicates of format 1 a store each, since each will note its own land there."""
    for terrain in terrains.in_file():
        if (
            terrain.karst.format_version == 1
            and terrain.karst.erosion_names
            and not terrains.is_linked(terrain)
        ):
            terrains.ensure_own_store(terrain, "erosion_store", ".Karst Erosion")


def remember_lands() -> None:
    """Note the land under the erosions of format 1, so that they are run again once it changes."""
    for terrain in terrains.in_file():
        if terrain.karst.erosion_names:
            from ..stored import erosions

            with suppress(KarstError):  # the next tick or render reports it
                erosions.remember_first_land(terrain)
