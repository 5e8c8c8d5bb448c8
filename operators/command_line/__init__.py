"""The commands of `blender --command karst`."""
