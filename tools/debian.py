"""Programs from Debian's archive: on the host, or in a root of another Debian release."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from workspace import CACHE, SetupError, announce, exclusive, fingerprint

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
RETRY_AFTER_SECONDS = 24 * 3600  # after a root failed to build


def is_host() -> bool:
    """Return whether this machine runs Debian, or a system derived from it."""
    return Path("/etc/debian_version").exists()


def install(*packages: str) -> None:
    """Install or upgrade packages on the host."""
    if not is_host():
        raise SetupError(f"Install your system's equivalent of these Debian packages: {', '.join(packages)}.")
    announce(f"Installing {', '.join(packages)}")
    apt_get = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    with exclusive(CACHE / "apt"):  # apt fails on its own lock, rather than waiting
        run_as_root(*apt_get, "update")
        run_as_root(*apt_get, "install", "--yes", "--no-install-recommends", *packages)


def require(program: str, *packages: str) -> None:
    """Install the packages, unless the program is on the PATH."""
    if not shutil.which(program):
        install(*packages)


def provision(suite: str, packages: Sequence[str]) -> Path:
    """Return the root folder of a Debian release with the packages installed. It is built on first use."""
    root = CACHE / "debian" / suite
    with exclusive(root):
        if not root.is_dir():
            # Blender warns at every start if it finds no list of mounts.
            mounts = '--customize-hook=ln -sf ../proc/self/mounts "$1/etc/mtab"'
            _build_root(root, suite, packages, "--variant=apt", mounts)
    require("bwrap", "bubblewrap")
    return root


def unpack(suite: str, architecture: str, packages: Sequence[str]) -> Path:
    """Return a folder with the unpacked files of packages for any processor. It is fetched on first use."""
    root = CACHE / "debian" / f"{suite}-{architecture}-{fingerprint(packages)}"
    with exclusive(root):
        if not root.is_dir():
            _build_root(root, suite, packages, "--variant=extract", f"--architectures={architecture}")
    require("bwrap", "bubblewrap")
    return root


def launcher(root: Path) -> tuple[str, ...]:
    """Return the start of a command that sees the host's files, but the root's programs and libraries."""
    return (
        *("bwrap", "--die-with-parent", "--dev-bind", "/", "/"),
        *("--ro-bind", str(root / "usr"), "/usr"),
        *("--ro-bind", str(root / "etc"), "/etc"),
        *("--ro-bind", "/etc/passwd", "/etc/passwd"),
        *("--setenv", "PATH", "/usr/bin:/bin"),
    )


def _build_root(root: Path, suite: str, packages: Sequence[str], *options: str) -> None:
    """Build a root with mmdebstrap, which gets `options`. The folder appears only once it is whole."""
    # Sid can stay uninstallable for days, and every command would spend a minute on finding that out.
    failure = root.with_suffix(".failed")
    if failure.exists() and time.time() - failure.stat().st_mtime < RETRY_AFTER_SECONDS:
        raise SetupError(f"Debian {suite} failed to install in the last day. Delete {failure} to try again.")

    # An old keyring lacks the keys of newer releases, so it is upgraded even where it is present.
    install("mmdebstrap", "bubblewrap", "debian-archive-keyring")
    announce(f"Building a Debian {suite} root in {root}")
    partial = root.with_suffix(".partial")
    run_as_root("rm", "-rf", "--one-file-system", str(partial))
    options += ("--mode=root", f"--keyring={KEYRING}", f"--include={','.join(packages)}")
    try:
        run_as_root("mmdebstrap", *options, *_host_apt_policy(), suite, str(partial))
    except subprocess.CalledProcessError as error:
        failure.touch()
        raise SetupError(f"Debian {suite} failed to install. Delete {failure} to try again today.") from error
    partial.rename(root)


def _host_apt_policy() -> list[str]:
    """Return options that pass the host's apt settings for proxies and mirror snapshots on to mmdebstrap.

    By itself, mmdebstrap ignores the host's settings.
    """
    keys = ["Acquire::Check-Date", "Acquire::Check-Valid-Until", "Acquire::http::Proxy"]
    settings = subprocess.check_output(["apt-config", "dump", *keys], text=True)
    return [f"--aptopt={setting}" for setting in settings.splitlines()]


def run_as_root(*command: str) -> None:
    """Run a command as root, through sudo if necessary, with its output on stderr."""
    if os.geteuid() != 0:
        if not shutil.which("sudo"):
            raise SetupError(f"This needs root rights, and there is no sudo: {' '.join(command)}")
        command = ("sudo", *command)
    subprocess.run(command, stdout=sys.stderr, check=True)
