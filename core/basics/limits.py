"""Karst's stated limits. Lengths are in metres. Requests past them are refused before any work is done.

A pair, such as `VOXEL_SIZES`, holds the lowest and the highest value.
"""

import math

# The field
TRUNCATION = 4.0  # a density this large stands for "this far or further"
MAX_DISTANCE = 1e8  # from the terrain's origin, along each axis
VOXEL_SIZES = (0.25, 8.0)
MAX_RAY_LENGTH = 100_000.0
MAX_RIVER_SEARCH = 50_000.0  # m along the box in which `rivers` looks
MAX_CAVE_SEARCH = 5000.0  # m from the place round which `caves` looks

# Sculpting
MAX_STROKE_HEIGHT = 12_000.0  # above or below the origin
MAX_BRUSH_RADIUS = 128.0
MAX_STROKE_BRICKS = 30_000  # that one stroke changes
FINEST_SCULPT = 0.25  # between the sculpt's samples
MAX_REFINED_BRICKS = 100_000  # in a sculpt, after a change to a finer resolution
MAX_PIECE_SAMPLES = 40_000_000  # in a loose piece's bounding box

# Builds and renders
MAX_BUILD_COLUMNS = 16_384  # of chunks, in one build
MAX_PIN_COLUMNS = 1024  # of chunks, in one pinned region
MAX_FRAMES = 100_000  # in one list of frame numbers
MAX_PLANTS = 2_000_000  # in a render

# Torches
MAX_TORCH_REACH = 64.0
MAX_TORCH_VOXELS = 128  # a torch reaches no further, whatever the voxel size

# Erosion
MAX_EROSION_CELLS = 2048**2
EROSION_CELL_SIZES = (0.5, 32.0)
TALUS_ANGLES = (math.radians(10), math.radians(80))

# Export
EXPORT_VOXEL_SIZES = (0.25, 512.0)
MAX_FILE_CELLS = 1536**2  # voxels of ground, seen from above, in one mesh file
MAX_FILE_PIXELS = 8193**2  # in one heightmap
MAX_TEXTURE_SIZE = 8192  # texels along a side
MAX_TILES = 100_000  # in one export
MAX_FILE_PLANTS = 20_000  # of one kind
MAX_HULLS = 20_000  # for collision, in one file

# Imported heightmaps
MAX_HEIGHT = 100_000.0  # of a heightmap or a shape, above or below the origin
MAX_MAP_RISE = 12_000.0  # from a map's lowest point to its highest, unless its shorter side is longer
MAX_MAP_SIDE = 16_385  # cells
MAX_MAP_TILES = 4096  # files in one import
MAX_UNPACKED_BYTES = 4_000_000_000  # of the heightmaps in one zip or gzip file
MAP_SIZES = (1.0, 50_000_000.0)  # of a side

# Shapes
MAX_SHAPE_TRIANGLES = 2_000_000
MAX_SHAPE_HEIGHT = 4000.0  # from its own bottom to its top
MAX_CURVE_SEGMENTS = 200_000
MAX_BLEND = 32.0  # the width of the rounding where a shape meets the ground
MAX_BANK = 128.0  # how far a cutting or an embankment may spread on each side
