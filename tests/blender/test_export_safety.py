"""An export costs no file: not on a full disk, and not by having the name of someone's .blend."""

import json
import signal
from contextlib import contextmanager

import bpy
import pytest

import scenes
from exports import BOX, contents, state
from karst import api
from karst.core.export.options import FORMATS
from karst.scene.export import completeness, writers

SUFFIXES = [suffix for suffix in FORMATS if bpy.app.build_options.usd or not suffix.startswith(".usd")]


@contextmanager
def room_for(size):
    """Makes writes past that many bytes of any file fail, as they do on a full disk."""
    resource = pytest.importorskip("resource", reason="this system has no limit on a file's size")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler or signal.SIG_DFL)


def dug():
    terrain = scenes.small()
    terrain.stroke("dig", [(0, 0, 0)], 3)
    return terrain


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_is_reported_and_changes_no_file_or_record(suffix, tmp_path):
    terrain = dug()
    path = tmp_path / f"a{suffix}"
    options = {"tile_size": 16, "resume": False}
    if "texel_density" in FORMATS[suffix].options:
        options["texel_density"] = 1
    result = terrain.export(path, BOX, **options)
    sizes = [each.stat().st_size for each in result.files + result.companions]
    before = state(), contents(tmp_path)
    # The order of a USD file's prims, and with it the file's size, varies a little.
    nearly_all = max(sizes) - (200 if suffix.startswith(".usd") or suffix == ".blend" else 1)
    for room in (0, min(sizes) // 2, max(sizes) // 2, nearly_all):
        with pytest.raises(api.KarstError, match=r"could not (be written|write)"), room_for(room):
            terrain.export(path, BOX, **options)
        assert (state(), contents(tmp_path)) == before


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".obj", ".blend"])
def test_a_texture_that_does_not_fit_fails_the_export(suffix, tmp_path):
    terrain = dug()
    options = {"voxel_size": 4, "texel_density": 24}
    sizes = [each.stat().st_size for each in terrain.export(tmp_path / "a.obj", BOX, **options).companions]
    before = contents(tmp_path)
    with (
        pytest.raises(api.KarstError, match="could not be written: File too large"),
        room_for(max(sizes) - 1),
    ):
        terrain.export(tmp_path / f"a{suffix}", BOX, **options)
    assert contents(tmp_path) == before


def cut(path):
    path.write_bytes(path.read_bytes()[:-1])


def cut_last_line(path):
    path.write_bytes(path.read_bytes().rstrip().rpartition(b"\n")[0] + b"\n")


def without_a_line(start):
    """A disk that is full only for a moment leaves a gap."""

    def damage(path):
        lines = path.read_bytes().splitlines(keepends=True)
        lines.remove(next(line for line in lines if line.startswith(start)))
        path.write_bytes(b"".join(lines))

    return damage


@pytest.mark.parametrize(
    ("suffix", "victim", "damage"),
    [
        (".obj", "a.obj", cut_last_line),
        (".obj", "a.obj", without_a_line(b"v ")),
        (".obj", "a.obj", without_a_line(b"vt ")),
        (".obj", "a.obj", without_a_line(b"vn ")),
        (".obj", "a.mtl", cut_last_line),
        (".obj", "*color.png", cut),
        (".fbx", "*color.png", cut),
        (".fbx", "*normal.png", lambda path: path.unlink()),
        (".gltf", "*color.png", cut),
    ],
)
def test_damage_to_any_one_file_is_noticed(suffix, victim, damage, tmp_path, monkeypatch):
    """A limit on size always strikes the largest file, but a disk can fill up during any."""
    write = writers._write

    def write_badly(stage, *arguments):
        write(stage, *arguments)
        (path,) = stage.file.parent.rglob(victim)
        damage(path)

    monkeypatch.setattr(writers, "_write", write_badly)
    with pytest.raises(api.KarstError, match="could not be written in full"):
        dug().export(tmp_path / f"a{suffix}", BOX, texel_density=1)
    assert not contents(tmp_path)


@pytest.mark.parametrize("suffix", sorted({".png", ".exr", ".ply", ".blend", ".usda", ".usdc"} & {*SUFFIXES}))
def test_a_file_is_whole_only_with_its_last_byte(suffix, tmp_path):
    (path,) = dug().export(tmp_path / f"a{suffix}", BOX, voxel_size=0.5).files
    data = path.read_bytes()
    for size in {*range(0, len(data), len(data) // 40), *range(len(data) - 20, len(data))}:
        path.write_bytes(data[:size])
        with pytest.raises(api.KarstError, match="in full"):
            completeness.check(path)


@pytest.mark.any_version
def test_tiles_that_were_recorded_without_a_check_are_made_again(tmp_path):
    terrain = dug()
    (tile,) = terrain.export(tmp_path / "a.stl", BOX, tile_size=16).files
    whole = tile.read_bytes()
    tile.write_bytes(whole[:500])
    record = tmp_path / ".a.stl.tiles" / "x0_y0.json"
    stamp = json.loads(record.read_text())["stamp"]
    record.write_text(json.dumps({"stamp": stamp, "sizes": {tile.name: 500}}))
    assert terrain.export(tmp_path / "a.stl", BOX, tile_size=16).skipped == 0
    assert tile.read_bytes() == whole


def save_copy(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)


def save_library(path):
    bpy.data.libraries.write(str(path), {bpy.data.meshes.new("a")})


@pytest.mark.parametrize("save", [save_copy, save_library, lambda path: path.write_text("damaged")])
def test_a_blend_that_karst_did_not_export_is_replaced_only_when_told(save, tmp_path):
    terrain = dug()
    path = tmp_path / "a.blend"
    save(path)
    before = state(), contents(tmp_path)
    with pytest.raises(api.KarstError, match="not a file that Karst exported"):
        terrain.export(path, BOX, textures=False)
    assert (state(), contents(tmp_path)) == before
    terrain.export(path, BOX, textures=False, overwrite=True)
    for options in ({"lods": 2}, {}):  # now it is Karst's own
        earlier = path.read_bytes()
        terrain.export(path, BOX, textures=False, **options)
        assert path.read_bytes() != earlier
    assert state() == before[0]


def test_an_exported_tile_that_someone_worked_on_is_theirs(tmp_path):
    path = tmp_path / "a.blend"
    options = {"tile_size": 8, "textures": False}
    last = dug().export(path, BOX, **options).files[-1]
    bpy.ops.wm.open_mainfile(filepath=str(last))
    bpy.ops.wm.save_mainfile()
    with pytest.raises(api.KarstError, match="open file"):
        scenes.small().export(path, BOX, overwrite=True, **options)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    before = contents(tmp_path)
    with pytest.raises(api.KarstError, match=last.name):
        scenes.small().export(path, BOX, **options)
    assert contents(tmp_path) == before


@pytest.mark.any_version
def test_a_blend_that_is_saved_during_the_export_stays(tmp_path):
    path = tmp_path / "a.blend"
    steps = dug().plan_export(path, BOX, textures=False).steps
    next(progress for progress in steps if progress > 0)
    save_copy(path)
    saved = path.read_bytes()
    with pytest.raises(api.KarstError, match="not a file that Karst exported"):
        list(steps)
    assert contents(tmp_path) == {path: saved}


@pytest.mark.any_version
def test_export_again_does_not_inherit_the_leave_to_overwrite(tmp_path):
    bpy.context.view_layer.objects.active = dug().object
    path = tmp_path / "a.blend"
    settings = {"filepath": str(path), "box_size": (8, 8, 8), "textures": False}
    save_copy(path)
    assert bpy.ops.karst.export(**settings, overwrite=True) == {"FINISHED"}
    assert bpy.ops.karst.export_again() == {"FINISHED"}
    save_copy(path)
    saved = path.read_bytes()
    for run in (bpy.ops.karst.export_again, lambda: bpy.ops.karst.export(**settings)):
        with pytest.raises(RuntimeError, match="not a file that Karst exported"):
            run()
    assert path.read_bytes() == saved
