"""Stated limits, in metres. Requests past them are refused before any work is done."""

import math

TRUNCATION = 4.0  # a density this large stands for "this far or further"
MAX_DISTANCE = 1e8  # from the terrain's origin, along each axis
MAX_STROKE_HEIGHT = 12_000.0  # above or below the origin
MAX_BRUSH_RADIUS = 128.0
MAX_STROKE_BRICKS = 30_000
MAX_BUILD_COLUMNS = 16_384
MAX_PIN_COLUMNS = 1024
FINEST_SCULPT = 0.25
VOXEL_SIZES = (0.25, 8.0)
MAX_TORCH_REACH = 64.0
MAX_TORCH_VOXELS = 128  # a torch reaches no further, whatever the voxel size
MAX_RAY_LENGTH = 100_000.0
MAX_FRAMES = 100_000
MAX_REFINED_BRICKS = 100_000
MAX_PIECE_SAMPLES = 40_000_000  # in a loose piece's bounding box
MAX_EROSION_CELLS = 2048**2
EROSION_CELL_SIZES = (0.5, 32.0)
MAX_PLANTS = 2_000_000  # in a render
TALUS_ANGLES = (math.radians(10), math.radians(80))
EXPORT_VOXEL_SIZES = (0.25, 512.0)
MAX_FILE_CELLS = 1536**2  # voxels of ground, seen from above, in one mesh file
MAX_FILE_PIXELS = 8193**2  # in one heightmap
MAX_TEXTURE_SIZE = 8192
MAX_TILES = 100_000
MAX_FILE_PLANTS = 20_000  # of one kind
MAX_HULLS = 20_000  # in one file
MAX_HEIGHT = 100_000.0  # of a heightmap or a shape, above or below the origin
MAX_MAP_RISE = 12_000.0  # from its lowest to its highest, unless its shorter side is more
MAX_MAP_SIDE = 16_385  # cells
MAX_MAP_TILES = 4096  # files in one import
MAX_UNPACKED_BYTES = 4_000_000_000  # of the heightmaps in one zip or gzip file
MAP_SIZES = (1.0, 50_000_000.0)
MAX_SHAPE_TRIANGLES = 2_000_000
MAX_SHAPE_HEIGHT = 4000.0  # from its own bottom to its top
MAX_CURVE_SEGMENTS = 200_000
MAX_BLEND, MAX_BANK = 32.0, 128.0
