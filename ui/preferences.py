"""The add-on's preferences: what this machine's viewport can bear, and the walk's keys in one place."""

import bpy
from bpy.props import FloatProperty, IntProperty

from ..operators import walk_keys
from ..scene.blender.compiler import PACKAGE
from ..scene.session import live


class KarstPreferences(bpy.types.AddonPreferences):
    """Karst's section of Preferences > Add-ons."""

    bl_idname = PACKAGE

    quality: FloatProperty(
        name="Viewport Quality",
        description="Scales how far each level of detail reaches in the viewport. Renders are not affected",
        min=0.25,
        max=2.0,
        default=1.0,
        subtype="FACTOR",
        update=lambda _preferences, _context: live.wake(),
    )
    memory_limit: IntProperty(
        name="Viewport Memory Limit",
        description="Megabytes past which the live terrain gives up detail. Renders are not affected",
        min=128,
        soft_max=16384,
        default=2048,
        update=lambda _preferences, _context: live.wake(),
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(self, "quality")
        self.layout.prop(self, "memory_limit")
        self.layout.label(text="Walk and Fly keys")
        column = self.layout.column(align=True)
        for action, (label, _) in walk_keys.ACTIONS.items():
            split = column.split(factor=0.3)
            split.label(text=label)
            row = split.row(align=True)
            for item in walk_keys.items(context):
                if item.properties.action == action:
                    row.prop(item, "type", text="", event=True)
        self.layout.label(text="The brushes' keys are under Keymap > 3D View > Object Mode.")
