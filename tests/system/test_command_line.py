import numpy as np
import pytest
from PIL import Image


def karst(blender, *arguments):
    return blender.run("--command", "karst", *arguments)


def test_new_then_render(blender, tmp_path):
    scene, picture = tmp_path / "vallée #1.blend", tmp_path / "shot ## {x}.png"
    assert karst(blender, "new", scene, "--seed", "7").returncode == 0
    saved = scene.read_bytes()
    refusal = karst(blender, "new", scene)
    assert refusal.returncode == 1
    assert "--overwrite" in refusal.stdout
    result = karst(blender, "render", scene, "-o", picture, "--size", "96", "54", "--samples", "2")
    assert result.returncode == 0, result.stdout
    assert scene.read_bytes() == saved
    red, green, blue = np.moveaxis(np.asarray(Image.open(picture).convert("RGB"), float), -1, 0)
    sky = (blue > red + 40) & (blue > 180)
    assert sky[:8].mean() > 0.2
    assert not sky[36:].any()
    assert (green > np.maximum(red, blue) + 10).mean() > 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["render", "missing.blend"], "does not exist"),
        (["render", "text.blend"], "text.blend"),
        (["render", "text.blend", "-o", "picture.gif"], "must end in"),
        (["new", "no/folder.blend"], "does not exist"),
        (["new", "a.blend", "--seed", "-4"], "seed"),
        (["paint"], "invalid choice"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(blender, tmp_path, arguments, cause):
    (tmp_path / "text.blend").write_text("not a blend")
    result = karst(blender, *(tmp_path / word if "." in word else word for word in arguments))
    assert result.returncode in {1, 2}
    assert cause in result.stdout
    assert "Traceback" not in result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["text.blend"]
