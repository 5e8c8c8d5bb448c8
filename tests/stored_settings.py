"""A terrain's settings as plain values, to compare those of an old file with what was saved."""

import bpy


def flattened(group, path=""):
    """By their data paths. A choice is its name, so a list that has changed its order shows."""
    values = {}
    for prop in (prop for prop in group.bl_rna.properties if prop.is_runtime and not prop.is_skip_save):
        name, value = path + prop.identifier, getattr(group, prop.identifier)
        if isinstance(value, bpy.types.PropertyGroup):
            values |= flattened(value, f"{name}.")
        elif prop.type == "COLLECTION":
            # Format 1 lists no erosions among the layers.
            for index, item in enumerate(each for each in value if getattr(each, "kind", "") != "erosion"):
                values |= flattened(item, f"{name}[{index}].")
        elif prop.type == "POINTER":
            values |= {name: value.name} if value else {}
        elif isinstance(value, set):
            values[name] = sorted(value)
        else:
            values[name] = list(value) if getattr(prop, "is_array", False) else value
    return values
