"""In a file without a terrain, Karst stays out of the way. The benchmark has the times."""

SCRIPT = """
import bpy, sys
from bl_ext.user_default.karst.scene.render import rendering
from bl_ext.user_default.karst.scene.session import live, terrains

def lines_run():
    count = 0
    def trace(frame, *_):
        nonlocal count
        count += "karst" in frame.f_code.co_filename
        return trace
    bpy.context.view_layer.update()
    terrains.in_file()
    live.sleep()
    sys.settrace(trace)
    bpy.data.objects["Cube"].location.x += 1
    bpy.context.view_layer.update()
    bpy.context.scene.frame_set(bpy.context.scene.frame_current + 1)
    sys.settrace(None)
    assert not live.is_awake()
    return count

few = lines_run()
for _ in range(500):
    bpy.context.collection.objects.link(bpy.data.objects["Cube"].copy())
assert 0 < lines_run() == few < 40, few
assert rendering._timer() is None
assert "numba" not in sys.modules
"""


def test_moving_an_object_runs_a_few_lines_however_large_the_scene(blender):
    result = blender.run("-b", "--python-exit-code", "1", "--python-expr", SCRIPT)
    assert result.returncode == 0, result.stdout
