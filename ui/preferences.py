"""The add-on's preferences: the walk's keys, which are otherwise far apart in the keymap editor."""

import bpy

from ..operators import walk_keys
from ..scene.compiler import PACKAGE


class KarstPreferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE

    def draw(self, context: bpy.types.Context) -> None:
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
