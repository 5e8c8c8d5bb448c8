"""The mesh for a camera: what it is made from, and its objects. Renders and bakes share it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...core.basics.errors import KarstError
from ...core.far import Shading
from ...core.field.changes import do_overlap
from ...core.field.fine_relief import FineRelief
from ...core.mesh.grid import CHUNK
from ...core.mesh.parts import ALL_SAMPLES, SampleBox, chunk_ranges
from ...core.render.render_mesh import RenderedElsewhere, RenderMesh
from ..blender import meshes, stamps, visibility
from ..blender.visibility import Placement
from ..ground import builds, pins, plants
from ..ground.builds import CHUNKS, Build
from ..look import air, inheriting, instancing, material, relief_images, torches
from ..stored import setting_stamps, snapshot
from . import shots

IS_SCENERY = "karst_scenery"  # an object property: water or plants, and not ground
SERIAL = "karst_serial"  # an object property, in a render: the serial number of the mesh that it holds


class UserOverrides(NamedTuple):
    """What the user has given an object of a bake."""

    material: bpy.types.Material | None
    settings: dict[str, Any]


def _ground_parts(placed: Placement, scene: bpy.types.Scene) -> tuple:
    """Return all that the ground and water are made from, apart from the views and what moves."""
    terrain = placed.obj
    settings = terrain.karst
    still_torches = sorted(torches.read_torches(terrain, render=True, still=True))
    still_props = [prop for prop in shots.props_of(placed, scene) if not (prop.can_move or placed.can_move)]
    if settings.growing:
        climate = setting_stamps.climate_parts(settings.growing_climate)
        climate_parts = [list(climate.format_1.values()), *climate.named]
    else:  # without plants, only the water depends on the climate
        climate_parts = [[settings.water_level] if settings.use_water else []]
    return (
        snapshot.ground_stamp(terrain),
        (settings.far_radius, settings.render_detail, settings.max_triangles, settings.relief),
        [(*torch.position, *torch.colour, torch.reach) for torch in still_torches],
        np.unique(shots.boxes_of(placed, still_props).round(2), axis=0),
        sorted(pin[pins.REGION][:] for pin in pins.find_pins(terrain)),
        *climate_parts,
        *(["displaced"] if material.displaces(settings.material) else []),
        *(["physical sky"] if air.is_physical(terrain) else []),
        *([] if settings.use_haze else ["no horizon"]),
        *(["see-through"] if material.is_see_through(settings.material) else []),
    )


def settings_stamp(placed: Placement, scene: bpy.types.Scene) -> str:
    """Return a stamp of all that a camera's objects are made from, apart from the views and what moves."""
    return stamps.digest(*_ground_parts(placed, scene), plants.stamp(placed.obj))


def _far_shading(terrain: bpy.types.Object, scene: bpy.types.Scene, *, has_material: bool) -> Shading:
    """Return how far ground in view gets its fine relief: from an image where the material can read one."""
    if material.displaces(terrain.karst.material):
        return Shading.BY_GRID
    is_overridden = any(layer.material_override for layer in scene.view_layers)
    can_read = has_material and not is_overridden and material.can_read_relief(terrain)
    return Shading.BY_IMAGE if can_read else Shading.BY_FINE_VERTICES


class CameraMesh(Build[None]):
    """The job of making the ground, water and plants that cameras see of a terrain.

    `stamp` tells what its objects are made from, and `mesh_stamp` what its `mesh` alone is.
    """

    def __init__(
        self,
        placed: Placement,
        scene: bpy.types.Scene,
        camera: bpy.types.Object | None = None,
        frames: list[int] | None = None,
        *,
        strip_cameras: Sequence[bpy.types.Object] = (),
        has_material: bool = True,
    ) -> None:
        """Plan the mesh for one camera, over some frames or as it is posed.

        Without a camera, it is for the scene's cameras and the `strip_cameras`, over the scene's frames.
        `has_material` is whether all its ground will have the terrain's material, and that to itself.
        """
        terrain = placed.obj
        for layer in scene.view_layers:
            layer.update()
        if camera:
            self._frames = shots.spread(sorted(frames or [scene.frame_current]), shots.MAX_VIEWS)
            path = [(frame, camera) for frame in self._frames]
        else:
            self._frames = shots.frames_of(scene)
            path = []
            for frame in self._frames:
                cameras = (shots.camera_at(scene, frame), *strip_cameras)
                path += [(frame, each) for each in cameras if each]
        if not path:
            raise KarstError("The scene has no camera")
        self._cameras = {each.session_uid for _, each in path}
        shot = shots.read_shot(placed, scene, path, as_posed=bool(camera) and not frames)
        self._radius = shot.radius
        self._views = views = shot.views
        covered, self.outdated = _rendered_elsewhere(terrain, visibility.rendered_beside(placed, scene))
        flora = plants.flora_of(terrain)

        # A stamp keeps three decimals, which are too few for the width of a pixel.
        framing = [views.eyes, views.pixels * 1e3, views.planes[..., :3], shot.props, _as_rows(covered)]
        # A perspective view's sides pass through its eye. An orthographic one's can be anywhere.
        is_orthographic = views.pixels[:, 0] > 0
        framing += list(views.planes[is_orthographic, :, 3])
        if shot.sees_into_rock:
            framing.append(np.ones(1))
        ground = _ground_parts(placed, scene)
        self._settings_stamp = stamps.digest(*ground, plants.stamp(terrain))
        self.stamp = stamps.digest(self._settings_stamp, *framing)
        # The plants' models, colours and clearings come in only with the objects.
        shading = _far_shading(terrain, scene, has_material=has_material)
        self.mesh_stamp = stamps.digest(*ground, repr(flora.species), shading.name, *framing)

        relief = FineRelief(terrain.karst.relief, shot.props)
        pipeline = builds.make_pipeline(terrain, relief, water=True, still=True)
        max_triangles = round(terrain.karst.max_triangles * 1e6)  # the setting is in millions
        self.mesh = RenderMesh(pipeline, shot, max_triangles, covered, flora, shading=shading)
        super().__init__(terrain, self.mesh.steps())

    def cameras(self) -> list[bpy.types.Object]:
        """Return the cameras that the mesh is for."""
        return [obj for obj in bpy.data.objects if obj.session_uid in self._cameras]

    def outdated_builds(self) -> list[bpy.types.Object]:
        """Return the box builds that must not render, because they are out of date or overlap others."""
        return [obj for key in self.outdated if (obj := bpy.data.objects.get(key))]

    def fill(
        self,
        terrain: bpy.types.Object,
        collection: bpy.types.Collection,
        earlier: list[bpy.types.Object],
        overrides: dict[Any, UserOverrides],
    ) -> tuple[list[bpy.types.Object], list[bpy.types.Object]]:
        """Add the mesh's objects to a collection, and return the new ground and the new scenery.

        They replace the `earlier` objects, apart from those of a render that already hold the right mesh.
        `overrides` are as `bakes.overrides_of` gives them.
        """
        wanted = {str(mesh.serial): name for name, mesh in self.mesh.meshes.items()}
        kept = {obj[SERIAL]: obj for obj in earlier if obj.is_runtime_data and obj.get(SERIAL) in wanted}
        meshes.remove(list(set(earlier).difference(kept.values())))
        missing = {serial: name for serial, name in wanted.items() if serial not in kept}
        missing_meshes = {name: self.mesh.meshes[name] for name in missing.values()}
        ground = builds.add_objects(terrain, collection, missing_meshes)
        by_serial = kept | dict(zip(missing, ground, strict=True))
        held = {by_serial[serial]: self.mesh.meshes[name] for serial, name in wanted.items()}
        image = relief_images.make(f"{terrain.name} Relief", held)
        if collection.is_runtime_data:
            for serial, obj in by_serial.items():
                obj[SERIAL] = serial
            material.set_renders_relief(terrain, image)
        else:
            material.set_bakes_relief(terrain, image)
        scenery = plants.add_objects(terrain, collection, self.mesh.plants, self._views.eyes[0])
        if self.mesh.water:
            scenery += builds.add_objects(terrain, collection, {"Water": self.mesh.water})
            meshes.set_material(scenery[-1], material.ensure_water_material(terrain))
        for obj in scenery:
            obj[IS_SCENERY] = True
        for obj in ground + scenery:
            meshes.attach(obj, terrain)
            _apply_overrides(obj, terrain, overrides)
        for obj in (*ground, *scenery, *kept.values()):
            obj[meshes.VIEW_DISTANCE] = self._radius * terrain.karst.units_per_metre
        return ground, scenery


def role_of(obj: bpy.types.Object) -> Any:
    """Return what an object of a bake has in common with its successor in the next bake."""
    if IS_SCENERY not in obj:
        return tuple(obj[meshes.ORIGIN])
    return instancing.models_of(obj) or "water"


def _apply_overrides(
    obj: bpy.types.Object, terrain: bpy.types.Object, overrides: dict[Any, UserOverrides]
) -> None:
    """Give an object what the user gave the one that it replaces. New ground gets what most ground had."""
    fallback = None if IS_SCENERY in obj else overrides.get(None)
    if own := overrides.get(role_of(obj), fallback):
        if own.material:
            meshes.set_material(obj, own.material)
        inheriting.apply_overrides(obj, terrain, own.settings)


def _rendered_elsewhere(
    terrain: bpy.types.Object, rendered: set[bpy.types.Object]
) -> tuple[RenderedElsewhere, set[tuple]]:
    """Return the ground that pins and current box builds already render, and the other box builds.

    The second result has each build's name and library, as a key of `bpy.data.objects`.
    """
    covered: dict[tuple[int, int], tuple[SampleBox, ...]] = {}
    for pin in pins.find_pins(terrain):
        if pin in rendered:
            covered.update(dict.fromkeys(pins.claimed_columns(terrain, pin), (ALL_SAMPLES,)))
    built = sorted(builds.unmoved_builds(terrain, rendered), key=lambda obj: obj.name)
    current = builds.current_builds(terrain, built)
    outdated = set()
    for obj in built:
        x, y, _, _ = obj[CHUNKS]
        box = builds.box_of(obj)
        others = covered.get((x, y), ())
        if obj not in current or any(do_overlap(box, other) for other in others):
            outdated.add((obj.name, obj.library and obj.library.filepath))
        else:
            covered[x, y] = (*others, box)
    return covered, outdated


def _as_rows(covered: RenderedElsewhere) -> list[tuple]:
    """Return the ground that is rendered elsewhere as rows of four numbers, for a stamp.

    A column has its x and y, and its lowest and highest chunk. A box that cuts chunks adds two rows.
    """
    rows = []
    for place, boxes in covered.items():
        zs = [z for box in boxes if box != ALL_SAMPLES for z in chunk_ranges(box)[2]] or [0]
        rows.append((*place, min(zs), max(zs)))
    cutting = {box for boxes in covered.values() for box in boxes if np.any(np.mod(box, CHUNK))}
    return sorted(rows) + [(*corner, 0) for box in sorted(cutting) for corner in box]
