"""The mesh for a camera: what it is made from, and its objects. Renders and bakes share it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.field.fine_relief import FineRelief
from ...core.render.render_mesh import RenderMesh
from ..blender import meshes, stamps, visibility
from ..blender.visibility import Placement
from ..ground import builds, pins, plants
from ..ground.builds import CHUNKS, Build
from ..look import inheriting, instancing, material, torches
from ..stored import setting_stamps, snapshot
from . import shots

IS_SCENERY = "karst_scenery"  # an object property: water or plants, and not ground
SERIAL = "karst_serial"  # another, in a render: which mesh it holds


class UserOverrides(NamedTuple):
    """What the user has given an object of a bake."""

    material: bpy.types.Material | None
    settings: dict[str, Any]


def _ground_parts(placed: Placement, scene: bpy.types.Scene) -> tuple:
    """Return all that the ground and water are made from, apart from the views and what moves."""
    terrain, settings = placed.obj, placed.obj.karst
    sources = sorted(torches.read_torches(terrain, render=True, still=True))
    still = [prop for prop in shots.props_of(placed, scene) if not (prop.can_move or placed.can_move)]
    if settings.growing:
        climate = setting_stamps.climate_parts(settings.climate)
        climate_parts = [list(climate.format_1.values()), *climate.named]
    else:  # only the water depends on it
        climate_parts = [[settings.water_level] if settings.use_water else []]
    return (
        snapshot.ground_stamp(terrain),
        (settings.far_radius, settings.render_detail, settings.max_triangles, settings.relief),
        [(*torch.position, *torch.colour, torch.reach) for torch in sources],
        np.unique(shots.boxes_of(placed, still).round(2), axis=0),
        sorted(pin[pins.REGION][:] for pin in pins.find_pins(terrain)),
        *climate_parts,
    )


def settings_stamp(placed: Placement, scene: bpy.types.Scene) -> str:
    """Return a stamp of all that a camera's objects are made from, apart from the views and what moves."""
    return stamps.digest(*_ground_parts(placed, scene), plants.stamp(placed.obj))


class CameraMesh(Build[None]):
    """For the scene's cameras over its path, or for one camera over some frames or as it is posed."""

    def __init__(
        self,
        placed: Placement,
        scene: bpy.types.Scene,
        camera: bpy.types.Object | None = None,
        frames: list[int] | None = None,
        *,
        strip_cameras: Sequence[bpy.types.Object] = (),
    ) -> None:
        terrain = placed.obj
        for layer in scene.view_layers:
            layer.update()
        if camera:
            self._frames = shots.spread(sorted(frames or [scene.frame_current]), shots.MAX_VIEWS)
            path = [(frame, camera) for frame in self._frames]
        else:
            self._frames = shots.frames_of(scene)
            path = [
                (frame, each)
                for frame in self._frames
                for each in (shots.camera_at(scene, frame), *strip_cameras)
                if each
            ]
        if not path:
            raise KarstError("The scene has no camera")
        self._cameras = {each.session_uid for _, each in path}
        shot = shots.read_shot(placed, scene, path, as_posed=bool(camera) and not frames)
        self._radius, self._views = shot.radius, shot.views
        taken, self.outdated = _taken(terrain, visibility.rendered_beside(placed, scene))
        held = sorted((*place, *((min(zs), max(zs)) if zs else (0, 0))) for place, zs in taken.items())
        views, flora = shot.views, plants.flora_of(terrain)
        framing = [views.eyes, views.pixels * 1e3, views.planes[..., :3], shot.props, held]
        # A perspective view's sides pass through its eye. An orthographic one's can be anywhere.
        framing += list(views.planes[views.pixels[:, 0] > 0, :, 3])
        ground = _ground_parts(placed, scene)
        self._settings = stamps.digest(*ground, plants.stamp(terrain))
        self.stamp = stamps.digest(self._settings, *framing)
        # The plants' models, colours and clearings come in only with the objects.
        self.mesh_stamp = stamps.digest(*ground, repr(flora.species), *framing)
        relief = FineRelief(terrain.karst.relief, shot.props)
        pipeline = builds.make_pipeline(terrain, relief, water=True, still=True)
        self.mesh = RenderMesh(pipeline, shot, round(terrain.karst.max_triangles * 1e6), taken, flora)
        super().__init__(terrain, self.mesh.steps())

    def cameras(self) -> list[bpy.types.Object]:
        return [obj for obj in bpy.data.objects if obj.session_uid in self._cameras]

    def fill(
        self,
        terrain: bpy.types.Object,
        collection: bpy.types.Collection,
        earlier: list[bpy.types.Object],
        looks: dict[Any, UserOverrides],
    ) -> tuple[list[bpy.types.Object], list[bpy.types.Object]]:
        """Replace earlier objects, unless they hold the same mesh. Returns the new ground and scenery.

        `looks` are as `bakes.overrides_of` gives them.
        """
        wanted = {str(mesh.serial): name for name, mesh in self.mesh.meshes.items()}
        kept = {obj[SERIAL]: obj for obj in earlier if obj.is_runtime_data and obj.get(SERIAL) in wanted}
        meshes.remove(list(set(earlier).difference(kept.values())))
        missing = {serial: name for serial, name in wanted.items() if serial not in kept}
        ground = builds.add_objects(
            terrain, collection, {name: self.mesh.meshes[name] for name in missing.values()}
        )
        for obj, serial in zip(ground, missing, strict=True) if collection.is_runtime_data else ():
            obj[SERIAL] = serial
        scenery = plants.add_objects(terrain, collection, self.mesh.plants, self._views.eyes[0])
        if self.mesh.water:
            scenery += builds.add_objects(terrain, collection, {"Water": self.mesh.water})
            meshes.set_material(scenery[-1], material.ensure_water_material(terrain))
        for obj in scenery:
            obj[IS_SCENERY] = True
        for obj in ground + scenery:
            meshes.attach(obj, terrain)
            _give_look(obj, terrain, looks)
        for obj in (*ground, *scenery, *kept.values()):
            obj[meshes.VIEW_DISTANCE] = self._radius * terrain.karst.units_per_metre
        return ground, scenery


def role_of(obj: bpy.types.Object) -> Any:
    """Return what an object of a bake has in common with its successor in the next bake."""
    if IS_SCENERY not in obj:
        return tuple(obj[meshes.ORIGIN])
    return instancing.models_of(obj) or "water"


def _give_look(obj: bpy.types.Object, terrain: bpy.types.Object, looks: dict[Any, UserOverrides]) -> None:
    if look := looks.get(role_of(obj), None if IS_SCENERY in obj else looks.get(None)):
        if look.material:
            meshes.set_material(obj, look.material)
        inheriting.override(obj, terrain, look.settings)


def _taken(terrain: bpy.types.Object, rendered: set[bpy.types.Object]) -> tuple[dict, set[tuple]]:
    """Return the chunks that pins and current box builds already render, and the other box builds' names."""
    taken: dict = {
        place: None
        for pin in pins.find_pins(terrain)
        if pin in rendered
        for place in pins.columns_held(terrain, pin)
    }
    built = sorted(builds.in_place(terrain, rendered), key=lambda obj: obj.name)
    current, outdated = builds.current_builds(terrain, built), set()
    for obj in built:
        x, y, *ends = obj[CHUNKS]
        held = taken.get((x, y), set())
        if obj not in current or held is None or not held.isdisjoint(range(*ends)):
            outdated.add((obj.name, obj.library and obj.library.filepath))
        else:
            taken[x, y] = held.union(range(*ends))
    return taken, outdated
