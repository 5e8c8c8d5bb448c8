"""Changes settings for the length of one render, and restores them afterwards. Loads no numba.

The old value is noted on its own datablock, so a file saved in mid-render is put right on opening.
"""

import bpy

PREFIX = "karst_borrowed_"  # with a setting's name, the property that holds its old value
MUTED = f"{PREFIX}driver"  # a property of an object whose driver was muted along with the setting
# The setting that may be borrowed on each kind of datablock in `bpy.data`.
_SETTINGS = {"objects": "hide_render", "cameras": "clip_end", "lights": "transmission_factor"}


def borrow(block: bpy.types.ID, name: str, value: object) -> None:
    """Give one of the `_SETTINGS` a value, which holds until `give_back` is called."""
    if getattr(block, name) != value or _inherited_driver(block, name):
        if PREFIX + name not in block:
            block[PREFIX + name] = getattr(block, name)
        setattr(block, name, value)
        driver = _inherited_driver(block, name)
        if driver and not driver.mute:
            driver.mute = True
            block[MUTED] = True


def give_back() -> None:
    """Restore every borrowed setting in the file."""
    for kind, name in _SETTINGS.items():
        for block in [block for block in getattr(bpy.data, kind) if PREFIX + name in block]:
            setattr(block, name, block[PREFIX + name])
            del block[PREFIX + name]  # only now, so that a failure above loses nothing
            driver = _inherited_driver(block, name)
            if block.pop(MUTED, False) and driver:
                driver.mute = False


def _inherited_driver(block: bpy.types.ID, name: str) -> bpy.types.FCurve | None:
    """Return the driver through which a baked object appears along with its terrain."""
    return block.animation_data.drivers.find(name) if name == "hide_render" and block.animation_data else None
