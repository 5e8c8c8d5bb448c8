"""The walk's keys. They are ordinary keymap items, so the user can rebind them.

Add-ons cannot have modal keymaps. These items sit in the keymap that sees events first, and their operator
is available only during a walk, so they take no key from anything else.
"""

import bpy

KEYMAP, OPERATOR = "Screen Editing", "karst.walk_key"

# Each action's label, and its keys.
ACTIONS = {
    "FORWARD": ("Forward", ["W", "UP_ARROW"]),
    "BACKWARD": ("Backward", ["S", "DOWN_ARROW"]),
    "LEFT": ("Left", ["A", "LEFT_ARROW"]),
    "RIGHT": ("Right", ["D", "RIGHT_ARROW"]),
    "DOWN": ("Down", ["Q"]),
    "UP": ("Up", ["E"]),
    "FAST": ("Fast", ["LEFT_SHIFT", "RIGHT_SHIFT"]),
    "JUMP": ("Jump", ["SPACE"]),
    "FLY": ("Walk or Fly", ["F"]),
    "DIG": ("Dig", ["LEFTMOUSE"]),
    "BUILD": ("Build", ["RIGHTMOUSE", "B"]),
    "LARGER": ("Larger Brush", ["WHEELUPMOUSE", "RIGHT_BRACKET"]),
    "SMALLER": ("Smaller Brush", ["WHEELDOWNMOUSE", "LEFT_BRACKET"]),
    "TORCH": ("Torch", ["T"]),
    "WIREFRAME": ("Wireframe", ["L"]),
    "STYLE": ("Next Style", ["M"]),
    "CAMERA": ("Camera Here", ["C"]),
    "EXIT": ("Exit", ["ESC", "RET"]),
}

_added: list[tuple[bpy.types.KeyMap, bpy.types.KeyMapItem]] = []


def items(context: bpy.types.Context) -> list[bpy.types.KeyMapItem]:
    """As the user has them."""
    keymap = context.window_manager.keyconfigs.user.keymaps.get(KEYMAP)
    return [item for item in keymap.keymap_items if item.idname == OPERATOR] if keymap else []


def action_of(context: bpy.types.Context, event: bpy.types.Event) -> str | None:
    for item in items(context):
        modifiers = ("shift", "ctrl", "alt", "oskey")
        # A key's release must count even when its modifier went up first.
        held = (
            event.value == "RELEASE"
            or item.any
            or all(getattr(item, name) in {-1, int(getattr(event, name))} for name in modifiers)
        )
        if item.active and item.type == event.type and held:
            return item.properties.action
    return None


def help_text(context: bpy.types.Context) -> str:
    keys: dict[str, str] = {}
    # Each action's main key comes first, whatever order Blender keeps the items in.
    for item in sorted(items(context), key=lambda item: item.type != ACTIONS[item.properties.action][1][0]):
        if item.active:
            name = item.bl_rna.properties["type"].enum_items[item.type]
            keys.setdefault(item.properties.action, name.description or name.name)
    moves = "".join(keys.get(action, "") for action in ("FORWARD", "LEFT", "BACKWARD", "RIGHT"))
    shown = ("DOWN", "UP", "FAST", "JUMP", "FLY", "DIG", "BUILD", "TORCH", "CAMERA", "EXIT")
    return "    ".join(
        [f"{moves}: Move", *(f"{keys[action]}: {ACTIONS[action][0]}" for action in shown if action in keys)]
    )


def register() -> None:
    if configuration := bpy.context.window_manager.keyconfigs.addon:
        keymap = configuration.keymaps.new(KEYMAP)
        for action, (_, keys) in ACTIONS.items():
            for key in keys:
                item = keymap.keymap_items.new(OPERATOR, key, "ANY", any=True, repeat=True)
                item.properties.action = action
                _added.append((keymap, item))


def unregister() -> None:
    while _added:
        keymap, item = _added.pop()
        keymap.keymap_items.remove(item)
