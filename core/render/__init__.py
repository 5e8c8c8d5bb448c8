"""The meshes of a render, and the columns that one frame hands to the next."""
