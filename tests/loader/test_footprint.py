"""What a program can notice of libgpuopt.so in its own process."""

import re
import shutil
import subprocess

import pytest

from harness import GPUOPT, LIBRARY, SANITIZER, run, skip_when_sanitized

LIBC_HOOKS = """
    dladdr dlclose dlerror dlsym _Exit _exit fork vfork popen posix_spawn posix_spawnp system pipe2
    open open64 openat openat64 __open_2 __open64_2 __openat_2 __openat64_2 creat creat64
    mkstemp mkstemp64 mkstemps mkstemps64 mkostemp mkostemp64 mkostemps mkostemps64
    close dup dup2 dup3 fcntl fcntl64 fopen fopen64 freopen freopen64 fclose
    rename renameat renameat2 link linkat unlink unlinkat remove
"""
# For the driver and for NVTX. Each group is there when its headers were found.
TOOL_ENTRY_POINTS = [
    {"InitializeInjection"},
    {"InitializeInjectionNvtx2", "InitializeInjectionNvtxExtension", "getenv"},
]
# One @ marks a version that dlsym does not find.
VENDOR_EXPORT = re.compile(
    r"(cu[A-Z]|cuda|cupti|__cuda|cl[A-Z]|hip[A-Z]|__hip|_Z24hip|nccl[A-Z])\w+@[^@]+"
)


def tool(*command):
    return subprocess.run([*command, LIBRARY], capture_output=True, text=True, check=True).stdout


@skip_when_sanitized("the library needs the sanitizer's runtime")
def test_it_needs_the_c_library_alone():
    needed = re.findall(r"NEEDED.*\[(.*)\]", tool("readelf", "--dynamic"))
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"lib(c|dl|pthread)\.so|ld-linux", name)] == []
    assert "GLIBC_PRIVATE" not in tool("readelf", "--version-info")


def test_it_exports_only_hooks():
    rows = [line.split() for line in tool("nm", "--dynamic", "--defined-only").splitlines()]
    names = {name for _, kind, name in rows if kind != "A"}
    expected = set(LIBC_HOOKS.split()).union(
        *(group for group in TOOL_ENTRY_POINTS if group & names)
    )
    assert {name for name in names if not VENDOR_EXPORT.fullmatch(name)} == expected


@skip_when_sanitized("the library needs the sanitizer's runtime")
def test_a_program_without_a_gpu_loads_nothing_else_and_leaves_nothing(tmp_path):
    def libraries(result):
        return set(re.findall(r"/\S+\.so\S*", result.stdout))

    command = ["cat", "/proc/self/maps"]
    preloaded = run(command, tmp_path, {"LD_PRELOAD": LIBRARY})
    assert libraries(preloaded) - libraries(run(command, tmp_path)) == {str(LIBRARY)}
    assert preloaded.stderr == ""
    assert list(tmp_path.iterdir()) == []


def test_probing_for_a_gpu_library_finds_nothing(mocks):
    probes = (
        "error call:default:CALL error call:next:CALL error call:default:cudaMalloc error error"
    )
    lines = mocks.compare(f"state {probes} state")
    assert lines[1:3] == ["no error", "-1"]
    assert lines[3].endswith(f"undefined symbol: {mocks.call}")


@pytest.mark.parametrize("preloaded", [False, True])
def test_a_gpu_program_keeps_its_descriptors_threads_children_and_signals(mocks, preloaded):
    steps = "state weak state weak state"
    lines = mocks.compare(steps, "linked_host")
    if preloaded:
        command = mocks.command(steps, "linked_host")
        mocks.last = run(command, mocks.scratch / "preloaded", {"LD_PRELOAD": LIBRARY})
        assert mocks.last.stdout.splitlines() == lines
    assert mocks.counted == 2


def test_a_lookup_leaves_the_error_that_it_leaves_bare(mocks):
    steps = """
        local:libvendor_1.so call:libvendor_1.so:missing call:libvendor_1.so:CALL error
        call:libvendor_1.so:cuMemAlloc_v2 error error
    """
    lines = mocks.compare(steps)
    assert lines[:4] == ["-1", "1001", "no error", "-1"]
    assert lines[4].endswith("libvendor_1.so: undefined symbol: cuMemAlloc_v2")


@pytest.mark.parametrize("function", ["call_with_error_pending", "call_with_message_in_hand"])
def test_a_first_call_leaves_an_earlier_error_intact(mocks, function):
    steps = f"local:libplugin_1.so local:libplugin_2.so call:libplugin_2.so:{function} error"
    message, *rest = mocks.compare(steps, env={"MALLOC_PERTURB_": 85})
    assert "libmissing.so" in message or message.endswith("x" * 1999)
    assert rest == ["2001", "no error"]


@skip_when_sanitized("a sanitizer needs the C++ runtime from the start")
def test_exceptions_and_thread_exits_unwind_under_a_c_main_program(mocks):
    steps = "local:libunwinding_plugin.so call:libunwinding_plugin.so:throws_and_exits"
    assert mocks.compare(steps) == ["destructor: 1002", "caught", "destructor: 1003", "0"]


def test_calls_are_still_counted_after_an_exception_has_passed_through_one(mocks):
    steps = "local:libunwinding_plugin.so call:libunwinding_plugin.so:throws_through_the_call"
    # A sanitizer looks for the function that throws as it starts.
    env = {"LD_PRELOAD": "libstdc++.so.6"} if SANITIZER else None
    assert mocks.compare(steps, env=env) == ["caught", "1001"]
    assert mocks.counted == 1


def test_it_works_from_another_folder(mocks):
    for file in LIBRARY, GPUOPT:
        (mocks.scratch / file.parent.name).mkdir()
        shutil.copy(file, mocks.scratch / file.parent.name)
    moved = {"LD_PRELOAD": mocks.scratch / "lib" / LIBRARY.name}
    result = run(mocks.command("weak", "linked_host"), mocks.scratch, moved)
    assert result.behaviour == (0, "1001\n")
    assert result.calls[mocks.call] == 1
