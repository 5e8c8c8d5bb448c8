"""The mesh for a camera: what it is made from, and its objects. Renders and bakes share it."""

from collections.abc import Iterator

import bpy
import numpy as np

from ..core.errors import KarstError
from ..core.field.fine_relief import FineRelief
from ..core.render_mesh import RenderMesh
from . import builds, material, meshes, pins, plants, shots, stamps, torches, visibility
from .builds import CHUNKS, Build
from .stamps import MADE_FROM

IS_SCENERY = "karst_scenery"  # an object property: water or plants, and not ground


def settings_stamp(terrain: bpy.types.Object, scene: bpy.types.Scene) -> str:
    settings, sources = terrain.karst, sorted(torches.of(terrain, render=True, still=True))
    still = [obj for obj in shots.props_of(scene) if not visibility.can_move(obj)]
    return stamps.of(
        stamps.of_shape(terrain),
        (settings.far_radius, settings.render_detail, settings.max_triangles, settings.relief),
        [(*torch.position, *torch.colour, torch.reach) for torch in sources],
        np.unique(shots.boxes_of(terrain, still).round(2), axis=0),
        sorted(pin[pins.REGION][:] for pin in pins.of(terrain)),
        settings.climate if settings.use_water or settings.growing else (),
        plants.stamp(terrain),
    )


class CameraMesh(Build):
    """For the scene's cameras over its path, or for one camera over some frames or as it is posed."""

    def __init__(
        self,
        terrain: bpy.types.Object,
        scene: bpy.types.Scene,
        camera: bpy.types.Object | None = None,
        frames: list[int] | None = None,
    ) -> None:
        for layer in scene.view_layers:
            layer.update()
        if camera:
            cameras = dict.fromkeys(
                shots.spread(sorted(frames or [scene.frame_current]), shots.MAX_VIEWS), camera
            )
        elif shots.camera_at(scene, 0) is None:
            raise KarstError("The scene has no camera")
        else:
            cameras = {frame: shots.camera_at(scene, frame) for frame in shots.frames_of(scene)}
        shot, self._frames = (
            shots.of(terrain, scene, cameras, as_posed=bool(camera) and not frames),
            list(cameras),
        )
        self._radius = shot.radius
        taken, self.outdated = _taken(terrain, scene)
        self._settings, self._views = settings_stamp(terrain, scene), shot.views
        held = sorted((*place, *((min(zs), max(zs)) if zs else (0, 0))) for place, zs in taken.items())
        self.stamp = stamps.of(
            self._settings,
            shot.views.eyes,
            shot.views.pixels * 1e3,
            shot.views.planes[..., :3],
            shot.props,
            held,
        )
        pipeline = builds.pipeline_of(terrain, FineRelief(terrain.karst.relief, shot.props), water=True)
        self.mesh = RenderMesh(
            pipeline, shot, round(terrain.karst.max_triangles * 1e6), taken, plants.flora_of(terrain)
        )
        self.steps: Iterator[float] = self.mesh.steps()

    def add_objects(
        self, terrain: bpy.types.Object, collection: bpy.types.Collection, materials: dict
    ) -> tuple[list[bpy.types.Object], list[bpy.types.Object]]:
        """The ground, and its water and plants. `materials` are as `bakes.materials_of` gives them."""
        objects = builds.add_objects(terrain, collection, self.mesh.meshes)
        for obj in objects:
            if chosen := materials.get(place_of(obj), materials.get(None)):
                meshes.set_material(obj, chosen)
        scenery = plants.add_objects(terrain, collection, self.mesh.plants, self._views.eyes[0])
        if self.mesh.water:
            scenery += builds.add_objects(terrain, collection, {"Water": self.mesh.water})
            meshes.set_material(scenery[-1], material.water_of(terrain))
        for obj in scenery:
            obj[IS_SCENERY] = True
        for obj in objects + scenery:
            meshes.attach(obj, terrain)
            obj[meshes.VIEW_DISTANCE] = self._radius * terrain.karst.units_per_metre
        return objects, scenery


def _taken(terrain: bpy.types.Object, scene: bpy.types.Scene) -> tuple[dict, set[str]]:
    """The chunks that pins and current box builds already render, and the names of the other box builds."""
    rendered, stamp = visibility.rendered(scene), stamps.of_shape(terrain)
    taken: dict = {
        place: None for pin in pins.of(terrain) if pin in rendered for place in pins.places(terrain, pin)
    }
    outdated = set()
    for obj in sorted(builds.in_place(terrain, rendered), key=lambda obj: obj.name):
        x, y, *ends = obj[CHUNKS]
        held = taken.get((x, y), set())
        if obj.get(MADE_FROM) != stamp or held is None or not held.isdisjoint(range(*ends)):
            outdated.add(obj.name)
        else:
            taken[x, y] = held.union(range(*ends))
    return taken, outdated


def place_of(obj: bpy.types.Object) -> tuple:
    return tuple(obj[meshes.ORIGIN])
