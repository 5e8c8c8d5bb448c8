"""Makes `karst` importable: the installed extension inside Blender, and the clone outside it."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path

EXTENSION = "bl_ext.user_default.karst"


class ExtensionAlias:
    """Resolves `karst.x` to the extension's own module object.

    A second import of the same file would have its own state, and would break numba's cache.
    """

    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_loader(name, self) if name.partition(".")[0] == "karst" else None

    def create_module(self, spec):
        return None

    def exec_module(self, placeholder):
        importlib.import_module(EXTENSION + placeholder.__name__.removeprefix("karst"))
        # All at once: importing a loaded submodule again would overwrite a function of the same name.
        for name, module in list(sys.modules.items()):
            if name == EXTENSION or name.startswith(f"{EXTENSION}."):
                sys.modules["karst" + name.removeprefix(EXTENSION)] = module


def import_clone():
    spec = importlib.util.spec_from_file_location("karst", Path(__file__).parents[1] / "__init__.py")
    sys.modules["karst"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["karst"])


if EXTENSION in sys.modules:
    sys.meta_path.insert(0, ExtensionAlias())
else:
    if "KARST_NARROW_INTEGERS" in os.environ:
        importlib.import_module("narrow_integers").install()
    import_clone()
