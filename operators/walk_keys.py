"""The walk's keys. They are ordinary keymap items, so the user can rebind them.

Add-ons cannot have modal keymaps. These items sit in the keymap that sees events first, and their operator
is available only during a walk, so they take no key from anything else.
"""

import bpy

KEYMAP = "Screen Editing"
OPERATOR = "karst.walk_key"
ANY = -1  # the value of a keymap item's modifier that may be up or down

# Each action's label, and its keys. The first is its main key.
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
    """Return the walk's keymap items, with the user's changes."""
    keymap = context.window_manager.keyconfigs.user.keymaps.get(KEYMAP)
    return [item for item in keymap.keymap_items if item.idname == OPERATOR] if keymap else []


def action_of(context: bpy.types.Context, event: bpy.types.Event) -> str | None:
    """Return the action that an event's key is bound to, or None."""
    for item in items(context):
        if item.active and item.type == event.type and _modifiers_match(item, event):
            return item.properties.action
    return None


def _modifiers_match(item: bpy.types.KeyMapItem, event: bpy.types.Event) -> bool:
    # A key's release must count even when its modifier went up first.
    if event.value == "RELEASE" or item.any:
        return True
    modifiers = ("shift", "ctrl", "alt", "oskey")
    return all(getattr(item, name) in {ANY, int(getattr(event, name))} for name in modifiers)


def _is_main_key(item: bpy.types.KeyMapItem) -> bool:
    _, keys = ACTIONS[item.properties.action]
    return item.type == keys[0]


def help_text(context: bpy.types.Context) -> str:
    """Return the status bar's line, which names one key for each of the chief actions."""
    key_names: dict[str, str] = {}  # by action
    # Each action's main key comes first, whatever order Blender keeps the items in.
    for item in sorted(items(context), key=lambda item: not _is_main_key(item)):
        if item.active:
            key = item.bl_rna.properties["type"].enum_items[item.type]
            key_names.setdefault(item.properties.action, key.description or key.name)
    moves = "".join(key_names.get(action, "") for action in ("FORWARD", "LEFT", "BACKWARD", "RIGHT"))
    hints = [f"{moves}: Move"]
    for action in ("DOWN", "UP", "FAST", "JUMP", "FLY", "DIG", "BUILD", "TORCH", "CAMERA", "EXIT"):
        if action in key_names:
            label, _ = ACTIONS[action]
            hints.append(f"{key_names[action]}: {label}")
    return "    ".join(hints)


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
