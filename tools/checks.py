"""The parts of `dev.py test`: lint and types, then the tests at each level."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import IO, NamedTuple

import blenders
import debian
import environments
import extension
import profiles
from official import OfficialBuild
from workspace import CLONE, CLONE_CACHE, SetupError, announce, explain, import_root, warn

PARTS = ("lint", "core", "blender", "system", "official")
WINDOW_TESTS = "tests/system/test_window.py"
RUN_IN_BLENDER = "tests/run_in_blender.py"
OLDEST_PYTHON = "3.11"
OLDEST_NUMBA_TESTS = ("tests/core/test_kernel_cache.py", "tests/core/test_released_ground.py")
PYTEST_FOUND_NO_TESTS = 5
LANES = 2  # how many test runs go on at once


class StepResult(NamedTuple):
    """One line of the summary."""

    title: str
    passed: bool
    seconds: float


@dataclass
class TestRun:
    """One run of `dev.py test`, which collects the results of its steps for a summary."""

    suite: str | None  # The Debian release whose Blender to use, if one is chosen.
    pytest_arguments: Sequence[str]
    official_builds: Sequence[OfficialBuild]  # Only the part "official" uses these, since they are slow.
    results: list[StepResult] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def run(self, part: str | None) -> bool:
        """Run every step of one part or of all, even after a failure, and return whether all passed."""
        if part is None:
            self._run_all()
        elif part == "lint":
            self._lint()
        elif part == "core":
            self._step("core tests", self._test_core)
        elif part == "official":
            for build in self.official_builds:
                self._step(f"tests in {build}", partial(self._test_in_official, build))
        elif self._step("Blender set-up", self._set_up):
            if part == "blender":
                self._test_in_each_blender()
            else:
                self._step("system tests", self._test_system)

        announce("Summary")
        for title, passed, seconds in self.results:
            print(f"{'ok' if passed else 'FAILED':8}{title:28}{seconds:5.0f} s", flush=True)
        for warning in self.warnings:
            warn(warning)
        return all(result.passed for result in self.results)

    def _run_all(self) -> None:
        """Run all parts but the official builds. The tests share two lanes, and the longest start first."""
        self._lint()
        steps: dict[str, Callable[[IO[str]], bool]] = {}
        has_blenders = self._step("Blender set-up", self._set_up)
        if has_blenders:
            steps["window tests"] = partial(self._test_system, tests=WINDOW_TESTS)
            for blender in reversed(self._blenders):
                steps[f"tests in {blender}"] = partial(self._test_in_blender, blender)
        steps["core tests"] = self._test_core
        if has_blenders:
            steps["other system tests"] = partial(self._test_system, skipped=WINDOW_TESTS)
        with ThreadPoolExecutor(LANES) as lanes:
            for run in as_completed([lanes.submit(_run_logged, *step) for step in steps.items()]):
                result, output = run.result()
                announce(result.title)
                print(output, flush=True)
                self.results.append(result)

    def _lint(self) -> None:
        self._step("ruff check", partial(_ruff, "check"))
        self._step("ruff format", partial(_ruff, "format", "--check"))
        self._step("mypy", _mypy)

    def _test_in_each_blender(self) -> None:
        for blender in self._blenders:
            self._step(f"tests in {blender}", partial(self._test_in_blender, blender))

    def _step(self, title: str, action: Callable[[], bool]) -> bool:
        """Announce, run and time one step, record its result, and return whether it passed."""
        announce(title)
        self.results.append(_run_timed(title, action, sys.stderr))
        return self.results[-1].passed

    def _warn(self, message: str) -> None:
        """Print a warning at once, and keep it for the summary."""
        warn(message)
        self.warnings.append(message)

    @cached_property
    def _blenders(self) -> list[blenders.Blender]:
        found, warnings = blenders.under_test(self.suite)
        for warning in warnings:
            self._warn(warning)
        return found

    def _set_up(self) -> bool:
        """Install the source and compile it, so that tests that run side by side find all in place."""
        _checks_python()
        compiling = "import bl_ext.user_default.karst.core.warm_up as warm_up; list(warm_up.steps())"
        installed = [(blender, profiles.prepare(blender)) for blender in self._blenders]
        arguments = "-b", "--python-exit-code", "1", "--python-expr", compiling
        with ThreadPoolExecutor() as pool:
            runs = [pool.submit(blender.run, *arguments, profile=profile) for blender, profile in installed]
        return bool(runs) and not any(run.result() for run in runs)

    def _test_core(self, log: IO[str] | None = None) -> bool:
        """Run tests/core on the oldest supported Python and numpy, or else on this Python with a warning."""
        if python := _oldest_python():
            packages = environments.package_folder("pytest", "numba", "oldest", python_version=OLDEST_PYTHON)
            variables = {"PYTHONPATH": str(packages), "KARST_NARROW_INTEGERS": "1"}
            # -S hides whatever else is installed for that Python.
            has_passed = self._pytest([*python, "-S"], "tests/core", variables, log)
            if self.pytest_arguments:  # a run of chosen tests leaves out the oldest numba
                return has_passed
            return self._test_oldest_numba(python, log) and has_passed
        self._warn(
            f"The core is NOT TESTED on Python {OLDEST_PYTHON} with numpy 1.24, but on this Python, "
            f"{sys.version.split()[0]}. Put python{OLDEST_PYTHON} on the PATH."
        )
        return self._pytest([str(environments.virtual_python("pytest", "numba"))], "tests/core", {}, log)

    def _test_oldest_numba(self, python: list[str], log: IO[str] | None) -> bool:
        """Test the use of numba's internals, and the released ground, with the numba of Intel Macs."""
        requirements = "pytest", "numba-macos-x64", "oldest"
        packages = environments.package_folder(*requirements, python_version=OLDEST_PYTHON)
        variables = {"PYTHONPATH": str(packages)}
        results = [self._pytest([*python, "-S"], tests, variables, log) for tests in OLDEST_NUMBA_TESTS]
        return all(results)

    def _test_in_blender(self, blender: blenders.Blender, log: IO[str] | None = None) -> bool:
        starting = ["-b", "--python-exit-code", "1", "-P", RUN_IN_BLENDER]
        return self._test_headless(blender, starting, log, runs_all=blender == self._blenders[-1])

    def _test_in_official(self, build: OfficialBuild) -> bool:
        return self._test_headless(build, [RUN_IN_BLENDER], None, runs_all=True)

    def _test_headless(
        self,
        blender: blenders.Blender | OfficialBuild,
        starting: list[str],
        log: IO[str] | None,
        *,
        runs_all: bool,
    ) -> bool:
        """Run pytest inside a Blender. Without `runs_all`, leave out what is alike in every Blender."""
        packages = environments.package_folder("pytest", python_version=OLDEST_PYTHON)
        is_thorough = "KARST_THOROUGH" in os.environ
        folders = "tests/core tests/blender" if runs_all and is_thorough else "tests/blender"
        left_out = [] if runs_all else ["any_version"]
        if not is_thorough:
            left_out.append("thorough")
        status = blender.run(
            *starting,
            "--",
            *("-m", " and ".join(f"not {marker}" for marker in left_out)),
            *self._pytest_options(folders),
            profile=profiles.prepare(blender),
            variables={"KARST_PYTEST_PACKAGES": str(packages)},
            folder=CLONE,
            log=log,
        )
        return self._has_passed(status)

    def _test_system(
        self, log: IO[str] | None = None, tests: str = "tests/system", skipped: str = ""
    ) -> bool:
        """Run the system tests at the path `tests`, apart from any at the path `skipped`."""
        ignoring = [f"--ignore={skipped}"] if skipped else []
        return self._pytest([str(_checks_python())], tests, {"KARST_SUITE": self.suite or ""}, log, *ignoring)

    def _pytest(
        self,
        python: Sequence[str],
        folders: str,
        variables: dict[str, str],
        log: IO[str] | None,
        *options: str,
    ) -> bool:
        """Run pytest with the command `python`, and return whether it passed. Output goes to any `log`."""
        command = [*python, "-m", "pytest", *options, *self._pytest_options(folders)]
        status = subprocess.call(command, cwd=CLONE, env=os.environ | variables, stdout=log, stderr=log)
        return self._has_passed(status)

    def _pytest_options(self, folders: str) -> list[str]:
        # As testpaths, the folders give way to any files that the user names.
        return ["--disable-plugin-autoload", "-o", f"testpaths={folders}", *self.pytest_arguments]

    def _has_passed(self, status: int) -> bool:
        # A filter such as -k may well select nothing in one of the parts.
        return status == 0 or (status == PYTEST_FOUND_NO_TESTS and bool(self.pytest_arguments))


def _run_timed(title: str, action: Callable[[], bool], errors: IO[str]) -> StepResult:
    """Run and time one step. If it cannot be set up, it fails, and the reason goes to `errors`."""
    start = time.monotonic()
    try:
        passed = action()
    except (SetupError, subprocess.CalledProcessError) as error:
        print(explain(error), file=errors)
        passed = False
    return StepResult(title, passed, time.monotonic() - start)


def _run_logged(title: str, tests: Callable[[IO[str]], bool]) -> tuple[StepResult, str]:
    """Run tests that write to a log, and return their result and what they wrote."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        result = _run_timed(title, partial(tests, log), log)
        log.seek(0)
        return result, log.read()


def _checks_python() -> Path:
    """Return the Python that has pytest, ruff and mypy. Its environment is set up on first use."""
    return environments.virtual_python("pytest", "checks")


def _ruff(*arguments: str) -> bool:
    return subprocess.call([_checks_python(), "-m", "ruff", *arguments], cwd=CLONE) == 0


def _mypy() -> bool:
    # mypy names a package after its folder, so it reads the clone through the link called karst.
    sources = [file for file in extension.source_files() if file.suffix == ".py"]
    options = [f"--config-file={CLONE / 'pyproject.toml'}", f"--cache-dir={CLONE_CACHE / 'mypy'}"]
    paths = [f"karst/{path}" for path in [*sources, "tools"]]
    command = [str(_checks_python()), "-m", "mypy", *options, *paths]
    script_folders = os.pathsep.join(["karst/tools", "karst/tools/bench"])
    return subprocess.call(command, cwd=import_root(), env=os.environ | {"MYPYPATH": script_folders}) == 0


def _oldest_python() -> list[str] | None:
    """Return the command for the oldest Python that a supported Blender has, or None if it cannot be had."""
    if sys.version.startswith(f"{OLDEST_PYTHON}."):
        return [sys.executable]
    # A version manager's shim can be on the PATH and still refuse to start.
    python = shutil.which(f"python{OLDEST_PYTHON}")
    if python and subprocess.run([python, "--version"], capture_output=True, check=False).returncode == 0:
        return [python]
    if debian.is_host():
        return [*debian.launcher(debian.provision("bookworm", ["python3"])), "python3"]
    return None
