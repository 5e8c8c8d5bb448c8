"""A child process that fills the kernel cache. Arguments: the package's name, an order, and import paths."""

import importlib
import sys
import types
from pathlib import Path


def main(package: str, order: str, *import_paths: str) -> None:
    """Compile all kernels, "forwards" or "backwards", and print the progress after each step."""
    sys.path[:] = import_paths
    # Cached kernels name their modules, so these must get the names that they have inside Blender.
    parts = package.split(".")
    for count in range(1, len(parts) + 1):
        module = types.ModuleType(".".join(parts[:count]))
        module.__path__ = [str(Path(__file__).parents[2])]
        sys.modules[module.__name__] = module
    warm_up = importlib.import_module(f"{package}.core.warm_up")
    for share in warm_up.steps(backwards=order == "backwards"):
        print(f"progress {share}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
