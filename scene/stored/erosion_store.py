"""A terrain's erosions in the .blend. `docs/format.md` is the specification."""

import bpy

from ...core.basics.errors import KarstError
from ...core.erosion.layers import ErosionLayer
from ...core.erosion.run import Run
from ..session import terrains

INPUTS = ".inputs"  # after a run's name, it names the property that holds the run's inputs


def read(terrain: bpy.types.Object, name: str) -> Run:
    """Return one of the stored runs."""
    store = terrain.karst.erosion_store
    try:
        return Run.decoded(name, store.get(name), store.get(name + INPUTS))
    except KarstError as error:
        raise KarstError(
            f"An erosion of '{terrain.name}' is damaged, and is left as it is: {error}"
        ) from error


def is_of_format_1(terrain: bpy.types.Object, name: str) -> bool:
    """Return whether a stored run is from format 1, and so lacks its inputs."""
    return name + INPUTS not in terrain.karst.erosion_store


def hidden_names(terrain: bpy.types.Object) -> list[str]:
    """Return the names of the hidden runs, whose work is not in the stored sculpt."""
    return _names(terrain, "hidden")


def rerun_names(terrain: bpy.types.Object) -> list[str]:
    """Return the names of the runs that are only kept so that opening the file need not repeat them."""
    return _names(terrain, "reruns")


def _names(terrain: bpy.types.Object, key: str) -> list[str]:
    """Return the names of runs that one of the store's properties lists."""
    store = terrain.karst.erosion_store
    return str(store.get(key, "")).split() if store else []


def write(terrain: bpy.types.Object, layers: tuple[ErosionLayer, ...]) -> None:
    """Store the erosions that go with the stored sculpt. If they have changed, any reruns are dropped."""
    names = [layer.run.name for layer in layers]
    hidden = [layer.run.name for layer in layers if not layer.is_shown]
    if names == terrain.karst.erosion_names and hidden == hidden_names(terrain):
        return
    store = terrains.ensure_own_store(terrain, "erosion_store", ".Karst Erosion")
    _set_runs(store, [layer.run for layer in layers])
    store["order"] = " ".join(names)
    store["hidden"] = " ".join(hidden)
    store["reruns"] = ""


def write_reruns(terrain: bpy.types.Object, stored: list[Run], reruns: list[Run]) -> None:
    """Keep reruns beside the stored runs. This changes no ground, so it needs no undo step."""
    store = terrain.karst.erosion_store
    if store is None or store.library:
        return
    _set_runs(store, stored + reruns)
    store["reruns"] = " ".join(run.name for run in reruns)


def _set_runs(store: bpy.types.Mesh, runs: list[Run]) -> None:
    """Make the store hold exactly these runs: add what it lacks of them, and delete all others."""
    names = {run.name for run in runs}
    stored_names = f"{store.get('order', '')} {store.get('reruns', '')}".split()
    for name in set(stored_names) - names:
        store.pop(name, None)
        store.pop(name + INPUTS, None)
    for run in runs:
        if run.name not in store:
            store[run.name] = run.patch.encoded()
        if run.name + INPUTS not in store:
            store[run.name + INPUTS] = run.encoded_inputs()
