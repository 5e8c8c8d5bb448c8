"""Karst for scripts. Coordinates and lengths are in world units. `docs/scripting.md` is the manual."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Vector

from .core.air.moods import MOODS
from .core.basics.errors import KarstError
from .core.basics.limits import (
    EROSION_CELL_SIZES,
    MAX_BLEND,
    MAX_BRUSH_RADIUS,
    MAX_CAVE_SEARCH,
    MAX_RAY_LENGTH,
    MAX_RIVER_SEARCH,
    MAX_TORCH_REACH,
    TALUS_ANGLES,
)
from .core.erosion.simulation import Weather
from .core.export.options import FORMATS
from .core.field.field import Field
from .core.plants.models import MODELS
from .core.presets import stock_plant
from .core.queries import rays
from .core.queries.block_ground import Solid, solid_for_style
from .core.queries.caves import caves_near
from .core.sculpt.brush import KINDS, SHAPES, Brush
from .core.sculpt.stroke import Stroke
from .core.shading.materials import MATERIALS
from .core.water import queries as waters
from .scene.blender import arguments, space, visibility
from .scene.blender.space import Space
from .scene.edit import draping, editing, entries, loose
from .scene.edit.eroding import Eroding
from .scene.edit.layer import Layer
from .scene.export import request
from .scene.export.export import Export, Exported
from .scene.export.heightmaps import HeightExport
from .scene.export.meshes import MeshExport
from .scene.ground import dropping, pins, region, staging
from .scene.ground.builds import BoxBuild, Build
from .scene.heightmaps.importing import Importing
from .scene.look import group_library, material, pbr_images, sky, torches
from .scene.render.bakes import Bake, CameraBuild
from .scene.session import terrains
from .scene.settings import creating, presets, sky_settings, thumbnails
from .scene.settings.layer_settings import MODES, STAMP_MODES
from .scene.stored import snapshot

__all__ = [
    "Exported",
    "Hit",
    "KarstError",
    "Layer",
    "Terrain",
    "add_terrain",
    "get_terrain",
    "import_heightmap",
]


class Hit(NamedTuple):
    """Where a ray meets the surface, in the world."""

    position: Vector
    normal: Vector  # pointing into the air
    distance: float


class CaveView(NamedTuple):
    """A good place for a camera in or at a cave, in the world."""

    kind: str  # "mouth" or "hall"
    eye: Vector
    target: Vector


class Cave(NamedTuple):
    """One generated cave, in the world."""

    views: list[CaveView]  # of its mouth, and then of its halls
    route: np.ndarray  # (n, 3) points along its floor, from the mouth to the first hall


def add_terrain(preset: str = "alpine", seed: int = 0) -> "Terrain":
    """Add a terrain at the origin, to the active collection."""
    with group_library.at_hand():
        terrain = creating.create_terrain(preset, seed)
        material.ensure_material(terrain)
    return Terrain(terrain)


def import_heightmap(
    path: str | PathLike | Iterable[str | PathLike],
    size: Any = None,
    height_range: Any = None,
    *,
    preset: str | None = None,
    seed: int = 0,
    **options: Any,
) -> "Terrain":
    """Add a terrain with a map at its middle, from one file or from the tiles of a set.

    Sizes are in metres. `docs/heightmaps.md` has the formats and the other options.
    """
    importing = Importing(path, size=size, height_range=height_range, **options)
    importing.run()
    return Terrain(importing.as_terrain(preset, seed))


def get_terrain(name_or_object: str | bpy.types.Object | None = None) -> "Terrain":
    """Return the terrain with this name or object; by default the active one, or else the scene's first."""
    terrains.rescan()
    if name_or_object is None:
        if (obj := terrains.active(bpy.context)) is None:
            raise KarstError("The scene has no Karst terrain")
    else:
        obj = bpy.data.objects.get(name_or_object) if isinstance(name_or_object, str) else name_or_object
    if not space.is_terrain(obj):
        raise KarstError(f"{name_or_object!r} is not a Karst terrain")
    return Terrain(obj)


class Terrain:
    """A handle on a terrain, which stays valid through undo and renaming until another file is opened."""

    def __init__(self, obj: bpy.types.Object) -> None:
        self._uid = obj.session_uid

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Terrain) and other._uid == self._uid

    def __hash__(self) -> int:
        return self._uid

    @property
    def object(self) -> bpy.types.Object:
        """The empty that holds the terrain."""
        return terrains.require(self._uid)

    @property
    def settings(self) -> bpy.types.PropertyGroup:
        """The settings that the panels show. Lengths here are in metres, whatever the scene's units."""
        return self.object.karst

    def _snapshot(self) -> tuple[Field, Space]:
        """Return the ground as the file holds it, and the space that relates it to the world."""
        obj = self.object
        return snapshot.read_field(obj), Space(obj)

    def _space(self) -> Space:
        """Return the terrain's space, or raise if the terrain cannot be read."""
        obj = self.object
        terrains.check_readable(obj)
        return Space(obj)

    def _solid(self, field: Field) -> Solid:
        """Return what rays meet: the field itself, or its blocks in a blocky style."""
        settings = self.settings
        return solid_for_style(field, settings.voxel_size, settings.style)

    def density(self, points: Any) -> np.ndarray:
        """Return the density at (n, 3) points.

        It is positive in rock, and its size is at most the distance to the surface, up to 4 m.
        """
        field, space = self._snapshot()
        return (
            field.density(arguments.terrain_points(space, points, "points")).astype(np.float64) * space.scale
        )

    def height(self, points: Any) -> np.ndarray:
        """Return the Z of the topmost ground at (n, 2) points."""
        field, space = self._snapshot()
        return space.to_world(self._on_topmost_ground(field, space, points))[:, 2]

    def _on_topmost_ground(self, field: Field, space: Space, points: Any) -> np.ndarray:
        """Return the topmost ground at (n, 2) points of the world, as (n, 3) in the terrain's space."""
        xy = arguments.points(points, "points", 2)
        on_level = np.zeros((len(xy), 3))
        on_level[:, :2] = xy
        local = arguments.terrain_points(space, on_level, "points")
        local[:, 2] = rays.topmost_height(self._solid(field), local[:, :2])
        return local

    def water_height(self, points: Any) -> np.ndarray:
        """Return the Z of the water over the topmost ground at (n, 2) points, or NaN where that is dry."""
        field, space = self._snapshot()
        local = self._on_topmost_ground(field, space, points)
        local[:, 2] = waters.water_height(
            field, local, self.settings.climate.water_level, self.settings.voxel_size
        )
        return space.to_world(local)[:, 2]

    def rivers(self, box: Any) -> list[np.ndarray]:
        """Return the rivers above and below a box, as (n, 4) lines that run downstream.

        A line's columns are x, y, the Z of the water and its width.
        """
        field, space = self._snapshot()
        low, high = arguments.box(space, box)
        if (high - low)[:2].max() > MAX_RIVER_SEARCH:
            raise KarstError(f"Rivers are sought in boxes of up to {MAX_RIVER_SEARCH / 1000:.0f} km a side")
        lines = waters.rivers(field, low[:2], high[:2], self.settings.climate.water_level)
        return [np.column_stack([space.to_world(line[:, :3]), line[:, 3] * space.scale]) for line in lines]

    def caves(self, location: Any = None, distance: float | None = None) -> list[Cave]:
        """Return the generated caves whose mouths are near a location, the nearest first.

        By default it looks 1 km along X and Y from the terrain's origin.
        """
        field, space = self._snapshot()
        place = np.zeros(3)
        if location is not None:
            place = arguments.terrain_points(space, arguments.point(location, "location"), "location")[0]
        longest = MAX_CAVE_SEARCH * space.scale
        reach = longest / 5 if distance is None else arguments.number(distance, "distance", 0, longest)
        caves = []
        for views, route in caves_near(field, place, reach / space.scale):
            placed = [CaveView(kind, *map(Vector, space.to_world(np.array(ends)))) for kind, *ends in views]
            caves.append(Cave(placed, space.to_world(route)))
        return caves

    def raycast(self, origin: Any, direction: Any, distance: float | None = None) -> Hit | None:
        """Return the first surface along a ray, or None if there is none within `distance`.

        By default it reaches 20 km.
        """
        field, space = self._snapshot()
        start = arguments.terrain_points(space, arguments.point(origin, "origin"), "origin")[0]
        heading = arguments.direction(direction, "direction")
        longest = MAX_RAY_LENGTH * space.scale
        length = longest / 5 if distance is None else arguments.number(distance, "distance", 0, longest)
        solid = self._solid(field)
        hit = rays.raycast(solid, start, space.direction_to_terrain(heading), length / space.scale)
        if hit is None:
            return None
        return Hit(
            Vector(space.to_world(hit.position)),
            Vector(space.normal_to_world(hit.normal)),
            hit.distance * space.scale,
        )

    def stroke(
        self,
        brush: str,
        points: Any,
        radius: float | None = None,
        strength: float = 1.0,
        *,
        falloff: float | None = None,
        shape: str = "sphere",
        angle: float = 0.0,
        pressure: Any = 1.0,
        material: str = "rock",
        erase: bool = False,
        height: float | None = None,
        normal: Any = (0, 0, 1),
        density: float = 0.0,
        natural: float = 0.0,
    ) -> None:
        """Sweep a brush, by default of 4 m, along the points. `docs/sculpting.md` says what each one does."""
        space = self._space()
        kind = arguments.choice(brush, "brush", KINDS)
        path = arguments.terrain_points(space, points, "points")
        if not len(path):
            raise KarstError("A stroke needs at least one point")
        radius = 4.0 * space.scale if radius is None else radius
        plane_point = path[0]
        if height is not None:
            x, y, _ = space.to_world(path[0])
            z = arguments.number(height, "height", -1e9, 1e9)
            plane_point = arguments.terrain_points(space, (x, y, z), "height")[0]
        settings = Brush(
            kind,
            arguments.length(space, radius, "radius", 0.01, MAX_BRUSH_RADIUS),
            arguments.number(strength, "strength", 0, 1),
            KINDS[kind].falloff if falloff is None else arguments.number(falloff, "falloff", 0, 1),
            arguments.choice(shape, "shape", SHAPES),
            arguments.number(angle, "angle", -1e6, 1e6),
            arguments.choice(material, "material", MATERIALS),
            bool(erase),
            tuple(plane_point.tolist()),
            tuple(space.direction_to_terrain(arguments.direction(normal, "normal")).tolist()),
            density=arguments.number(density, "density", 0, 2),
            natural=arguments.number(natural, "natural", 0, 1),
        )
        settings = editing.fit_brush(self.object, settings)
        stroke = Stroke(editing.begin(self.object, settings), settings)
        pressures = arguments.shares(pressure, "pressure", len(path))
        editing.commit(self.object, stroke.extend(path, pressures))

    @property
    def layers(self) -> list[Layer]:
        """The layers, from the lowest. The sculpt is one of them, once there is any other."""
        return [Layer(self.object, entry.number) for entry in self.settings.stack]

    def add_shape(
        self,
        obj: bpy.types.Object,
        mode: str = "cut",
        *,
        blend: float | None = None,
        material: str | None = None,
        natural: float = 0.0,
    ) -> Layer:
        """Let a mesh or a curve shape the ground, over all other layers. `docs/layers.md` says how."""
        space = self._space()
        if not isinstance(obj, bpy.types.Object):
            raise KarstError(f"{obj!r} is not an object")
        mode = arguments.choice(mode, "mode", (*MODES, "tunnel", "ridge"))
        values: dict[str, Any] = {"mode": {"tunnel": "cut", "ridge": "add"}.get(mode, mode)}
        if blend is not None:
            values["blend"] = arguments.length(space, blend, "blend", 0, MAX_BLEND)
        if material is not None:
            values["material"] = arguments.choice(material, "material", ("none", *MATERIALS))
        values["natural"] = arguments.number(natural, "natural", 0, 1)
        (number,) = entries.add_objects(self.object, [obj], **values)
        return Layer(self.object, number)

    def add_heightmap(
        self,
        path: str | PathLike | Iterable[str | PathLike],
        size: Any = None,
        height_range: Any = None,
        *,
        location: Any = (0, 0, 0),
        mode: str = "add",
        from_lowest: bool = False,
        **options: Any,
    ) -> Layer:
        """Stamp a map on the ground, with its true heights. Move, turn and scale the layer's `object`.

        With `from_lowest`, its heights count from its lowest cell.
        """
        place = arguments.point(location, "location")
        mode = arguments.choice(mode, "mode", STAMP_MODES)
        arguments.terrain_points(self._space(), place, "location")  # refuses a place that is too far away
        importing = Importing(path, size=size, height_range=height_range, **options)
        importing.run()
        number = importing.as_stamp(self.object, place, from_lowest=from_lowest, stamp_mode=mode)
        return Layer(self.object, number)

    def drape(self, curve: bpy.types.Object) -> None:
        """Move a curve's points up or down onto the ground, as that would be without it."""
        draping.drape(self.object, *arguments.objects([curve]))

    def apply_preset(self, preset: str) -> None:
        """Give the terrain a preset's landscape. The seed, the sculpt, and your images and plants stay."""
        terrains.check_editable(self.object)
        presets.apply(self.object, preset)

    def save_preset(self, name: str, *, overwrite: bool = False) -> None:
        """Keep the landscape's settings under a name, for all files."""
        path = presets.save(self.object, name, overwrite=overwrite)
        thumbnails.save(self.object, path.with_suffix(".png"))

    def erode(self, box: Any, **options: Any) -> None:
        """Add a layer in which water and rockfall work on a box's region. See `plan_erosion`."""
        erosion = self.plan_erosion(box, **options)
        erosion.work()
        erosion.finish(self.object)

    def plan_erosion(
        self,
        box: Any,
        *,
        water: float = Weather().water,
        rockfall: float = Weather().rockfall,
        talus_angle: float = Weather().talus_angle,
        cell_size: float | None = None,
    ) -> Build:
        """Return the job that does `erode` in slices. Drive it as that of `plan_build`."""
        space = self._space()
        lowest_angle, highest_angle = TALUS_ANGLES
        weather = Weather(
            arguments.number(water, "water", 0, 1),
            arguments.number(rockfall, "rockfall", 0, 1),
            # The margin admits the limits themselves, once a setting has rounded them to float32.
            arguments.number(talus_angle, "talus_angle", lowest_angle - 1e-6, highest_angle + 1e-6),
        )
        if cell_size is not None:
            cell_size = arguments.length(space, cell_size, "cell_size", *EROSION_CELL_SIZES)
        return Eroding(self.object, *arguments.box(space, box), weather, cell_size)

    def remove_erosion(self) -> None:
        """Take the latest erosion away again."""
        terrains.check_editable(self.object)
        erosions = [layer for layer in self.layers if layer.kind == "erosion"]
        if not erosions:
            raise KarstError("The terrain has no erosion")
        erosions[-1].remove()

    def add_plants(self, models: bpy.types.Collection | str) -> bpy.types.PropertyGroup:
        """Scatter a collection, or one of Karst's own models. Returns its entry in `settings.plants`."""
        terrains.check_editable(self.object)
        if not isinstance(models, bpy.types.Collection):
            model = arguments.choice(models, "models, unless it is a collection,", MODELS)
            return presets.add_plant(self.object, stock_plant(model))
        if self.object in models.all_objects.values():
            raise KarstError(f"'{models.name}' holds the terrain itself")
        plant = presets.add_plant(self.object, {"name": models.name})
        plant.collection = models
        return plant

    def load_images(self, material: str, paths: Iterable[str | PathLike]) -> pbr_images.Loaded:
        """Give a material PBR images, told apart by their names.

        Returns a list of the kinds that were found. Its `notes` name each file's role.
        """
        terrains.check_editable(self.object)
        name = arguments.choice(material, "material", MATERIALS)
        return pbr_images.load(getattr(self.settings.materials, name), paths)

    def add_daylight(self) -> None:
        """Give the terrain the physical sky, and its scene the sun and the world that render it."""
        sky.add_daylight(self.object, visibility.scene_of(self.object))

    def set_mood(self, mood: str) -> None:
        """Set the time of day and the weather. A scene without a world of the user's also gets daylight."""
        sky_settings.apply_mood(self.object, mood)
        if MOODS[mood].fog:
            self.settings.fog_height = staging.valley_height(self.object)
        if not sky.has_own_world(visibility.scene_of(self.object)):
            self.add_daylight()

    def add_torch(
        self, location: Any, color: Any = torches.DEFAULT_COLOUR, reach: float | None = None
    ) -> bpy.types.Object:
        """Add a point light that is marked as a torch. By default it reaches 12 m."""
        space = self._space()
        place = arguments.point(location, "location")
        arguments.terrain_points(space, place, "location")  # refuses a place that is too far away
        reach = torches.DEFAULT_REACH * space.scale if reach is None else reach
        return torches.add_torch(
            self.object,
            place,
            arguments.colour(color, "color"),
            arguments.number(reach, "reach", 0.01 * space.scale, MAX_TORCH_REACH * space.scale),
        )

    def drop(
        self, objects: Iterable[bpy.types.Object], *, resting: bool | None = None, by_origin: bool = False
    ) -> None:
        """Seat objects on the ground beneath them. With `resting`, they follow it from now on."""
        objects = arguments.objects(objects)
        dropping.drop(self.object, objects, by_origin=by_origin)
        if resting is not None:
            for obj in objects:
                obj.karst_resting = resting

    def remove_loose(self) -> int:
        """Remove the rock that sculpting has cut loose. Returns how many pieces there were."""
        pieces = loose.plan_search(self.object).run()
        loose.remove(self.object, pieces)
        return len(pieces)

    def detach_loose(self, *, rigid_body: bool = False) -> list[bpy.types.Object]:
        """Turn the rock that sculpting has cut loose into ordinary objects, and return them."""
        pieces = loose.plan_search(self.object).run()
        return loose.detach(self.object, pieces, rigid_body=rigid_body)

    def build(
        self, *, box: Any = None, camera: bpy.types.Object | None = None, frames: Iterable[int] | None = None
    ) -> list[bpy.types.Object]:
        """Add ordinary mesh objects of the ground, and return them.

        They cover a box `(low, high)`, or what a camera sees over some frames.
        """
        build = self.plan_build(box=box, camera=camera, frames=frames)
        build.work()
        return build.finish(self.object)

    def plan_build(
        self, *, box: Any = None, camera: bpy.types.Object | None = None, frames: Iterable[int] | None = None
    ) -> Build:
        """Return the job that does `build` in slices.

        Call its `work(seconds)` until that is True, and then `finish(terrain.object)`.
        """
        _, space = self._snapshot()
        if (box is None) == (camera is None):
            raise KarstError("Give either a box or a camera")
        if camera is None:
            if frames is not None:
                raise KarstError("frames goes with a camera, not with a box")
            return BoxBuild(self.object, *arguments.box(space, box))
        if not isinstance(camera, bpy.types.Object) or camera.type != "CAMERA":
            raise KarstError(f"camera must be a camera object, not {camera!r}")
        frame_numbers = None if frames is None else arguments.frames(frames)
        return CameraBuild(self.object, bpy.context.scene, camera, frame_numbers)

    def pin(self, box: Any) -> bpy.types.Object:
        """Add one lasting object for all ground above and below a box. It follows later changes."""
        terrains.check_editable(self.object)
        return pins.add_pin(self.object, *arguments.box(self._space(), box))

    def bake(self) -> list[bpy.types.Object]:
        """Keep the mesh that renders would get, so that the file renders the same without Karst."""
        bake = self.plan_bake()
        bake.work()
        return bake.finish(self.object)

    def plan_bake(self) -> Build:
        """Return the job that does `bake` in slices. Drive it as that of `plan_build`."""
        return Bake(self.object, bpy.context.scene)

    def export(self, path: str | PathLike, box: Any = None, **options: Any) -> Exported:
        """Write what is in a box, by default the region box. `docs/export.md` lists the options."""
        return self.plan_export(path, box, **options).run()

    def plan_export(
        self, path: str | PathLike, box: Any = None, *, part: Any = None, **options: Any
    ) -> Export:
        """Return the job that does `export` in slices.

        Go through its `steps` and read its `result`, or close the steps to cancel.
        """
        box = region.require_corners(self.object) if box is None else box
        arguments.box(self._space(), box)  # refuses a box that is empty or too far away
        low, high = arguments.points(box, "box")
        export_request = request.make_request(path, (low, high), part, options)
        if FORMATS[export_request.suffix].is_heightmap:
            return HeightExport(self.object, export_request)
        return MeshExport(self.object, export_request)
