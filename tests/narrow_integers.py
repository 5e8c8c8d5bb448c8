"""Imports Karst with numpy's default integer narrowed to 32 bits, as it is in numpy 1.x on Windows.

numpy has no setting for that, so the calls that choose the default are wrapped as each module loads.
Kernels stay as they are, since numba's default has 64 bits everywhere.
"""

import ast
import sys
from importlib.machinery import PathFinder, SourceFileLoader

import numpy as np

# Functions and methods whose result has the default integer unless an argument says otherwise.
CHOOSERS = {
    *("arange", "array", "asarray", "ascontiguousarray", "astype", "empty", "fromiter", "full", "indices"),
    *("ones", "zeros", "randint", "repeat", "tile", "append", "where", "add", "subtract", "multiply"),
    *("cumprod", "cumsum", "prod", "sum"),
}
COMPILERS = {"kernel", "quick_kernel", "helper", "inline"}
WRAPPER = "_with_narrow_default"


def _says_wide(value):
    """Say whether an argument asks for 64 bits, or holds numbers that have them on Windows too."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.itemsize == 8 or value.dtype == np.uint32
    if isinstance(value, list | tuple):
        return any(map(_says_wide, value))
    if isinstance(value, int):
        return not -(2**31) <= value < 2**31
    return value is np.int64 or isinstance(value, np.dtype | str)


def _with_narrow_default(function, /, *arguments, **options):
    result = function(*arguments, **options)
    if not isinstance(result, np.ndarray | np.generic) or result.dtype != np.int64:
        return result
    given = [getattr(function, "__self__", None), *arguments, *options.values()]
    asks_for_default = any(value is int for value in given)
    if not asks_for_default and _says_wide(given):
        return result
    return result.astype(np.int32)


class _WrapCalls(ast.NodeTransformer):
    def visit_FunctionDef(self, node):
        is_compiled = any(ast.unparse(decorator) in COMPILERS for decorator in node.decorator_list)
        return node if is_compiled else self.generic_visit(node)

    def visit_Call(self, node):
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in CHOOSERS:
            node.args.insert(0, node.func)
            node.func = ast.copy_location(ast.Name(WRAPPER, ast.Load()), node)
        return node


class _Loader(SourceFileLoader):
    def exec_module(self, module):
        tree = _WrapCalls().visit(ast.parse(self.get_source(self.name)))
        setattr(module, WRAPPER, _with_narrow_default)
        exec(compile(tree, self.path, "exec"), vars(module))


class _Finder:
    def find_spec(self, name, path=None, target=None):
        spec = PathFinder.find_spec(name, path) if name.startswith("karst.") else None
        if spec:
            spec.loader = _Loader(name, spec.origin)
        return spec


def install():
    sys.meta_path.insert(0, _Finder())
