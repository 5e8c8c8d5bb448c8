"""The `blender` fixture: a real Blender process, once for each Blender under test."""

import os
import signal
import subprocess

import pytest

import blenders
import profiles

GRACE_SECONDS = 5


class BlenderUnderTest:
    def __init__(self, installation):
        self.installation = installation
        self.version = installation.version
        self.profile = profiles.prepare(installation)

    def install(self, profile):
        """Installs and enables the source in another profile, which has no compiled kernels yet."""
        return profiles.prepare(self.installation, profile)

    def run(self, *args, window=False, timeout=300, env=None, profile=None):
        """Runs Blender to its end. `env` adds variables, and the result's `stdout` includes stderr."""
        with self.installation.invocation(args, profile or self.profile, window=window) as (
            command,
            variables,
        ):
            process = subprocess.Popen(
                command,
                env=variables | {name: str(value) for name, value in (env or {}).items()},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                start_new_session=True,
            )
            try:
                output, _ = process.communicate(timeout=timeout)
            except subprocess.TimeoutExpired:
                pytest.fail(f"Blender ran for over {timeout} s. Its output:\n{stop(process)}")
            except KeyboardInterrupt:
                stop(process)
                raise
        return subprocess.CompletedProcess(command, process.returncode, output)


def stop(process):
    """Ends the process with its children, such as the virtual screen, and returns what it printed."""
    os.killpg(process.pid, signal.SIGTERM)  # Lets the X server remove its lock file.
    try:
        return process.communicate(timeout=GRACE_SECONDS)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        return process.communicate()[0]


INSTALLATIONS, _ = blenders.under_test(os.environ.get("KARST_SUITE"))


@pytest.fixture(scope="session", params=INSTALLATIONS, ids=lambda found: "{}.{}".format(*found.version))
def blender(request):
    return BlenderUnderTest(request.param)


@pytest.fixture(scope="session")
def installations():
    """Every Blender under test, oldest first, for work that is done only once."""
    return INSTALLATIONS


@pytest.fixture
def newest(blender, installations):
    if blender.installation != installations[-1]:
        pytest.skip("slow, and the same on every version")
    return blender
