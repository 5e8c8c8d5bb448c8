"""`blender --command karst export`: its arguments, its progress, and stopping it."""

import argparse
import signal
import sys
import time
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

PROGRESS_INTERVAL = 2.0  # s between two lines of a log


def _part(text: str) -> tuple[int, int]:
    part, _, parts = text.partition("/")
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts)):
        raise argparse.ArgumentTypeError(f"{text!r} is not I/N, with I from 1 to N")
    return int(part), int(parts)


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    add("--part", type=_part, metavar="I/N", help="write only every Nth tile, from the Ith, counted from 1")
    add("--overwrite", action="store_true", help="replace a .blend even if Karst did not export it")
    for name, (_, text, ends) in DESCRIPTIONS.items():
        default = ExportOptions._field_defaults[name]
        kind: dict[str, Any] = {"type": type(default)} if ends else {"action": argparse.BooleanOptionalAction}
        if isinstance(default, tuple):
            kind = {"type": type(default[0]), "nargs": "+"}
        add(f"--{name.replace('_', '-')}", help=text[0].lower() + text[1:], **kind)


def run(options: argparse.Namespace, terrain: bpy.types.Object) -> None:
    from ... import api

    kept = terrain.karst.export
    if not (options.output or kept.filepath):
        raise KarstError(f"'{terrain.name}' has not been exported before. Pass --output")
    if not (options.box or region.find_box(terrain) or any(kept.box_size)):
        raise KarstError(f"'{terrain.name}' has no region box. Pass --box")
    given = {name: value for name in ExportOptions._fields if (value := getattr(options, name)) is not None}
    path = paths.absolute(options.output.absolute() if options.output else kept.filepath)
    export = api.get_terrain(terrain).plan_export(
        path,
        (options.box[:3], options.box[3:]) if options.box else region.export_box(terrain, kept),
        part=options.part,
        overwrite=options.overwrite,
        **(given if options.output or options.preset else export_settings.options_of(kept) | given),
    )
    _follow(export)
    print(*export.result.files, *export.result.notes, export.result, sep="\n")


def _follow(job: Job) -> None:
    """Ctrl-C, or a scheduler's SIGTERM, takes effect between two steps."""
    stops: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: stops.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    is_terminal, due = sys.stderr.isatty(), 0.0
    try:
        with closing(job):
            for progress in job.steps:
                if stops:
                    raise Cancelled(stops[0])
                if time.monotonic() >= due:
                    due = time.monotonic() + (0.1 if is_terminal else PROGRESS_INTERVAL)
                    print(
                        f"Exporting: {progress:4.0%}",
                        end="\r" if is_terminal else "\n",
                        file=sys.stderr,
                        flush=True,
                    )
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
