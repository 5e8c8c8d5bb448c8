"""The benchmarks that need Blender."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
import building
import distance
import lighting
import sculpting

building.bench_box()
lighting.bench_views()
sculpting.bench_sculpting()
distance.bench_distance()
