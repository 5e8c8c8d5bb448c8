"""`blender --command karst export`: its arguments, its progress, and stopping it."""

import argparse
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import bpy

from ...core.basics.errors import Cancelled, KarstError
from ...core.basics.jobs import Job
from ...core.export.options import DESCRIPTIONS, PRESETS, ExportOptions
from ...scene.blender import paths
from ...scene.ground import region
from ...scene.settings import export_settings

LOG_INTERVAL = 2.0  # s between two lines of progress in a log
TERMINAL_INTERVAL = 0.1  # s between two updates of the line in a terminal


def _parse_part(text: str) -> tuple[int, int]:
    part, _, parts = text.partition("/")
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts)):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N, with I from 1 to N")
    return int(part), int(parts)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's own arguments, and one for each of the `ExportOptions`."""
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        help="its suffix sets the format; by default the file's last export, with its settings",
    )
    add(
        "--box",
        type=float,
        nargs=6,
        metavar=("X0", "Y0", "Z0", "X1", "Y1", "Z1"),
        help="by default the region box",
    )
    add("--terrain", help="its name, if the scene has several")
    add("--preset", type=str.lower, choices=PRESETS, help="what the export is for")
    add(
        "--part",
        type=_parse_part,
        metavar="I/N",
        help="write only every Nth tile, from the Ith, counted from 1",
    )
    add("--overwrite", action="store_true", help="replace a .blend even if Karst did not export it")
    for name, (_, text, limits) in DESCRIPTIONS.items():
        default = ExportOptions._field_defaults[name]
        kind: dict[str, Any]
        if isinstance(default, tuple):
            kind = {"type": type(default[0]), "nargs": "+"}
        elif limits:  # only a number has them
            kind = {"type": type(default)}
        else:
            kind = {"action": argparse.BooleanOptionalAction}
        add(f"--{name.replace('_', '-')}", help=text[0].lower() + text[1:], **kind)


def given_options(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Return the values of those of the named options that the command line gives."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def run(options: argparse.Namespace, terrain: bpy.types.Object) -> None:
    """Export a terrain, and print the files that were written.

    With neither an output nor a preset, the options that are not given are those of its last export.
    """
    from ... import api

    last_export = terrain.karst.export
    if not (options.output or last_export.filepath):
        raise KarstError(f"'{terrain.name}' has not been exported before. Pass --output")
    if not (options.box or region.find_box(terrain) or any(last_export.box_size)):
        raise KarstError(f"'{terrain.name}' has no region box. Pass --box")
    path = paths.absolute(options.output.absolute() if options.output else last_export.filepath)
    handle = api.get_terrain(terrain)
    box = (options.box[:3], options.box[3:]) if options.box else region.export_box(terrain, last_export)
    values = given_options(options, ExportOptions._fields)
    if not (options.output or options.preset):
        values = export_settings.options_of(last_export) | values
    export = handle.plan_export(path, box, part=options.part, overwrite=options.overwrite, **values)
    _run_with_progress(export)
    print(*export.result.files, *export.result.notes, export.result, sep="\n")


def _run_with_progress(job: Job) -> None:
    """Run a job, and print its progress. Ctrl-C, or a scheduler's SIGTERM, cancels it between two steps."""
    received: list[int] = []  # signals
    earlier_handlers = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    is_terminal = sys.stderr.isatty()
    interval = TERMINAL_INTERVAL if is_terminal else LOG_INTERVAL
    line_end = "\r" if is_terminal else "\n"
    next_print = 0.0
    try:
        with closing(job):
            for progress in job.steps:
                if received:
                    raise Cancelled(received[0])
                if time.monotonic() >= next_print:
                    next_print = time.monotonic() + interval
                    print(f"Exporting: {progress:4.0%}", end=line_end, file=sys.stderr, flush=True)
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)
