#!/usr/bin/env python3
"""Karst's development commands. Each sets up what it lacks; docs/development.md is the manual."""

import argparse
import os
import shutil
import subprocess
import sys

import blenders
import checks
import environments
import extension
import official as official_builds
import profiles
import wheels
from workspace import DIST, TOOLS, SetupError, announce, explain, import_root

INTERRUPTED_STATUS = 130  # what a shell reports after Ctrl+C


def run(options: argparse.Namespace) -> int:
    """Open Blender on a terrain, or without a display render one and print the picture's path."""
    blender = blenders.newest(options.suite)
    profile = profiles.prepare(blender)
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return blender.run("-P", TOOLS / "open_terrain.py", profile=profile)

    announce("There is no display, so rendering a picture")
    DIST.mkdir(exist_ok=True)
    scene = DIST / "karst.blend"
    picture = DIST / "karst.png"
    for arguments in (
        ["new", str(scene), "--overwrite"],
        ["render", str(scene), "--output", str(picture), "--samples", "12"],
    ):
        if status := blender.run("--command", "karst", *arguments, profile=profile):
            return status
    print(picture)
    return 0


def test(options: argparse.Namespace) -> int:
    """Run lint, types and all tests, or one part. Arguments after -- go to pytest."""
    builds = official_builds.builds(options.system, options.release)
    has_passed = checks.TestRun(options.suite, options.passed_on, builds).run(options.part)
    return 0 if has_passed else 1


def build(options: argparse.Namespace) -> int:
    """Write the installable zip for this machine's Blender to dist/."""
    blender = blenders.newest(options.suite)
    if not options.all:
        print(extension.build(blender, blender.target, DIST))
        return 0
    repository = DIST / "repository"
    shutil.rmtree(repository, ignore_errors=True)
    for target in wheels.TARGETS:
        announce(f"Building for {target.name}")
        print(extension.build(blender, target, repository), flush=True)
    print(extension.write_repository(blender, repository))
    return 0


def bench(options: argparse.Namespace) -> int:
    """Print the benchmark table, peers included."""
    python = environments.virtual_python("numba", "bench")
    blender = blenders.newest(options.suite)
    profile = profiles.prepare(blender)
    environment = os.environ | {"PYTHONPATH": str(import_root())}
    statuses = [subprocess.call([python, TOOLS / "bench/kernels.py"], env=environment)]
    for script in ("first_use", "viewing", "in_blender", "exporting"):
        path = TOOLS / "bench" / f"{script}.py"
        statuses.append(blender.run("-b", "--python-exit-code", "1", "-P", path, profile=profile))
    return max(statuses, key=abs)  # a signal gives a negative status


def sheet(options: argparse.Namespace) -> int:
    """Render a preset on fresh seeds, from cameras placed by rule. Name it after --."""
    blender = blenders.newest(options.suite)
    script = "-b", "--python-exit-code", "1", "-P", TOOLS / "contact_sheet.py"
    return blender.run(*script, "--", *options.passed_on, profile=profiles.prepare(blender))


def blender(options: argparse.Namespace) -> int:
    """Run Blender with the current source installed and enabled. Arguments after -- go to Blender."""
    chosen = blenders.newest(options.suite)
    return chosen.run(*options.passed_on, profile=profiles.prepare(chosen), window=options.window)


def official(options: argparse.Namespace) -> int:
    """Run a script in an official Blender, with the current source installed. Give it after --."""
    chosen = official_builds.OfficialBuild(options.system, official_builds.RELEASES[options.release])
    return chosen.run(*options.passed_on, profile=profiles.prepare(chosen))


def lock(options: argparse.Namespace) -> int:
    """Regenerate tools/wheels.lock from the pins in tools/requirements."""
    wheels.write_lock_file()
    return 0


def make_parser() -> argparse.ArgumentParser:
    """Return the command line's parser. Each command's name and help come from its function."""
    # Without a default of its own, --suite can stand before or after the command's name.
    common = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    common.add_argument("--suite", choices=blenders.SUITES, help="use the Blender of this Debian release")
    parser = argparse.ArgumentParser(description=__doc__, parents=[common])
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    parsers = {}
    for command in (run, test, build, bench, sheet, blender, official, lock):
        name = command.__name__
        summary = command.__doc__
        parsers[name] = subparsers.add_parser(name, help=summary, description=summary, parents=[common])
        parsers[name].set_defaults(command=command)
    parsers["test"].add_argument("part", nargs="?", choices=checks.PARTS)
    parsers["test"].add_argument("--system", choices=official_builds.SYSTEMS, help="of the official builds")
    parsers["test"].add_argument("--release", choices=official_builds.RELEASES, help="of the official builds")
    parsers["build"].add_argument(
        "--all", action="store_true", help="write all zips, as an extension repository"
    )
    parsers["blender"].add_argument("--window", action="store_true", help="open a window on a virtual screen")
    parsers["official"].add_argument("system", choices=official_builds.SYSTEMS)
    parsers["official"].add_argument(
        "--release", choices=official_builds.RELEASES, default=official_builds.LTS, help="by default the LTS"
    )
    return parser


def parse(arguments: list[str]) -> argparse.Namespace:
    """Return the options, with all that follows -- in `passed_on`. Exit if they do not go together."""
    parser = make_parser()
    split = arguments.index("--") if "--" in arguments else len(arguments)
    defaults = argparse.Namespace(suite=None, passed_on=arguments[split + 1 :])
    options = parser.parse_args(arguments[:split], defaults)
    if options.passed_on and options.command not in (test, sheet, blender, official):
        parser.error("only test, sheet, blender and official take arguments after --")
    if options.command is test and (options.system or options.release) and options.part != "official":
        parser.error("--system and --release belong to the part official")
    if options.command is official and not options.passed_on:
        parser.error("official needs a script after --")
    return options


def main() -> int:
    """Run the command that the arguments name, and return the exit status."""
    options = parse(sys.argv[1:])
    try:
        return options.command(options)
    except (SetupError, subprocess.CalledProcessError) as error:
        print(explain(error), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS


if __name__ == "__main__":
    sys.exit(main())
