import bpy
import numpy as np
import pytest

import scenes
from karst import api
from karst.core.mesh.styles import STYLES
from karst.core.shading.materials import MATERIALS


@pytest.mark.parametrize("style", STYLES)
def test_every_style_is_sculpted_painted_and_built_into_valid_meshes(style):
    terrain = scenes.small("alpine", 7)
    terrain.settings.style = style
    terrain.stroke("dig", [(10, 10, 0), (10, 10, -9)], 4)
    terrain.stroke("paint", [(20, 20, 0)], 6, material="snow")
    objects = terrain.build(box=((1, 1, -30), (30, 30, 30)))
    assert not any(obj.data.validate() for obj in objects)
    assert all(
        objects[0].data.attributes[name].domain == "POINT" for name in ("light", "sky", "depth", "occlusion")
    )
    assert scenes.values(objects, "paint_snow").max() == 1
    assert scenes.mesh_height(10.2, 10.3) == pytest.approx(-13, abs=0.6)
    if STYLES[style].blocky:
        assert not objects[0].data.polygons[0].use_smooth
        shares = np.array([scenes.values(objects, f"paint_{name}") for name in MATERIALS])
        assert ([0] * (len(MATERIALS) - 1) + [1] == np.sort(shares, axis=0).T).all()
        xy = np.random.default_rng(0).uniform(2, 30, (30, 2))
        np.testing.assert_allclose(terrain.height(xy), [scenes.mesh_height(*at) for at in xy], atol=1e-3)


def test_a_small_brush_places_and_removes_single_blocks_and_objects_rest_on_them(tmp_path):
    terrain = scenes.small()
    terrain.stroke("dig", [(20, 0, 0)])
    terrain.settings.style = "BLOCKS"
    prop = scenes.add(bpy.data.cameras.new("Prop"), (2.5, 3.5, 9))
    terrain.drop([prop], resting=True)
    terrain.stroke("build", [(2.1, 3.9, 0.2)], radius=0.5)
    terrain.stroke("dig", [(4.5, 3.5, -0.5), (5.5, 3.5, -0.5)], radius=0.3)
    assert prop.location.z == pytest.approx(1, abs=1e-3)
    scenes.reopen(tmp_path / "blocks.blend")
    scenes.stream_round((0, 0, 5))
    assert [scenes.mesh_height(x + 0.4, 3.5) for x in range(1, 8)] == pytest.approx(
        [0, 1, 0, -1, -1, 0, 0], abs=1e-3
    )
    assert scenes.mesh_height(20.4, 0.5) == pytest.approx(-4, abs=1e-3)
    hit = api.get_terrain().raycast((-5, 3.2, 0.5), (1, 0, 0))
    np.testing.assert_allclose([hit.position, hit.normal], [(2, 3.2, 0.5), (-1, 0, 0)], atol=1e-4)


def test_blocks_too_small_to_store_singly_are_refused():
    terrain = scenes.small()
    terrain.settings.style, terrain.settings.voxel_size = "BLOCKS", 0.25
    with pytest.raises(api.KarstError, match="Voxel Size of at least"):
        terrain.stroke("dig", [(0, 0, 0)], radius=0.1)
