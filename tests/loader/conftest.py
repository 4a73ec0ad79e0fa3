import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import SANITIZER, TEST_BIN, optimised, run

# Set by scripts/check-aarch64: a build whose programs run under qemu-user.
EMULATED = os.environ.get("EMULATED_BUILD_DIR")
CALLS = {
    "driver": "cuStreamSynchronize",
    "runtime": "cudaStreamSynchronize",
    "hip": "hipStreamSynchronize",
    "opencl": "clFinish",
}


# The program gets the foreign libgpuopt.so in the place of this machine's.
UNDER_QEMU = [
    *("sh", "-c"),
    'list=$(echo "$LD_PRELOAD" | sed "s|[^:]*/libgpuopt.so|$0/lib/libgpuopt.so|"); '
    'exec env -u LD_PRELOAD qemu-aarch64 -E "LD_PRELOAD=$list" "$@"',
    EMULATED,
]


@dataclass
class Mocks:
    """One API's stand-in libraries. A status of 2003 is the third call that copy 2 received."""

    folder: Path
    call: str
    scratch: Path

    def command(self, steps, host="host"):
        if not (self.folder / host).exists():
            pytest.skip(f"{self.folder / host} was not built")
        command = [self.folder / host, *steps.replace("CALL", self.call).split()]
        return [*UNDER_QEMU, *command] if EMULATED else command

    def compare(self, steps, host="host", env=None):
        """Runs the steps bare and under gpuopt, and gives the lines that both print."""
        command = self.command(steps, host)
        bare = run(command, self.scratch / "bare", env, timeout=60)
        self.last = run(optimised(command), self.scratch / "gpuopt", env, timeout=60)
        assert bare.status == 0, bare.stderr
        assert self.last.behaviour == bare.behaviour, self.last.stderr
        return bare.stdout.splitlines()

    def preloaded(self, command, libraries):
        if EMULATED:  # qemu-user refuses the clone by which the library would start its watcher
            return run(
                optimised(["env", f"LD_PRELOAD={libraries}", *command]), self.scratch / "ours"
            )
        return run(command, self.scratch / "ours", {"LD_PRELOAD": libraries})

    @property
    def counted(self):
        return self.last.calls.get(self.call, 0)


@pytest.fixture
def search_in(monkeypatch):
    """Makes up for a sanitizer's dlopen, which loses its caller's run path."""

    def add(folder):
        if SANITIZER:
            monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=":")

    return add


@pytest.fixture(params=CALLS)
def mocks(request, tmp_path, search_in):
    folder = (Path(EMULATED, "tests/bin") if EMULATED else TEST_BIN) / "loader" / request.param
    search_in(folder)
    return Mocks(folder, CALLS[request.param], tmp_path)
