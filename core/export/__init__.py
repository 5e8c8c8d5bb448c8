"""A box of terrain as the contents of files: cut, closed, simplified and textured, or as heights."""
