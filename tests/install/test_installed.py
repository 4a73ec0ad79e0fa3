"""The tree that `cmake --install` makes, moved to a path with a space."""

import os
import re
import select
import shutil
import subprocess

import pytest

from harness import BUILD, run, skip_when_sanitized
from live_job import eventually, needs_opencl, scripted

pytestmark = skip_when_sanitized("a sanitized build is not installed")
SUBCOMMANDS = "report status kill compare devices calibrate doctor".split()


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    done = run(["cmake", "--install", BUILD, "--prefix", folder / "first"], folder)
    assert done.status == 0, done.stderr
    return (folder / "first").rename(folder / "a folder")


def test_it_holds_the_product_and_no_test_tool(tree):
    files = {str(path.relative_to(tree)) for path in tree.rglob("*") if path.is_file()}
    assert "share/doc/gpuopt/docs/options.md" in files
    places = ["bin/{}", "share/man/man1/{}.1", "share/bash-completion/completions/{}"]
    places.append("share/zsh/site-functions/_{}")
    expected = {place.format(name) for place in places for name in ("gpuopt", "gpuopt-run")}
    rest = {file for file in files if not file.startswith("share/doc/")}
    assert rest == expected | {"lib/libgpuopt.so"}


@needs_opencl
def test_a_job_runs_under_it_through_a_link(tree, tmp_path):
    (tmp_path / "link").symlink_to(tree / "bin/gpuopt-run")
    result = run([tmp_path / "link", *scripted("allocate 7 exit 3")], tmp_path)
    assert (result.status, result.report["totals"]["allocations"]) == (3, 7)


@pytest.mark.parametrize("words", [["gpuopt-run"], *(["gpuopt", name] for name in SUBCOMMANDS)])
def test_the_man_pages_name_every_flag(tree, tmp_path, words):
    source = tree / f"share/man/man1/{words[0]}.1"
    page = run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", source], tmp_path)
    assert (page.status, page.stderr) == (0, "")
    shown = run([tree / "bin" / words[0], *words[1:], "--help"], tmp_path).stdout
    flags = set(re.findall(r"--[a-z-]+|GPUOPT_\w+", shown)) - {"--help", "--version"}
    assert flags and flags <= set(re.findall(r"--[a-z-]+|GPUOPT_\w+", page.stdout))


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_the_tab_key_completes(tree, tmp_path, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "some-job").mkdir()
    start, setup = {
        "bash": ("--norc", f'for f in "{tree}"/share/bash-completion/*/*; do . "$f"; done'),
        "zsh": (
            "-f",
            f'fpath+=("{tree}/share/zsh/site-functions"); autoload compinit; compinit -Du',
        ),
    }[shell]
    lines = {
        "gpuopt rep": "report",
        "gpuopt report --for\tperf": "report --format perfetto",
        "gpuopt kill --after": "kill --after-checkpoint",
        "gpuopt status some-": "status some-job",
        "gpuopt-run --pool-fill poi": "--pool-fill poison",
        "gpuopt-run --mode fast ./some-": "--mode fast ./some-job",
    }
    typed = [setup, 'gpuopt() { echo "$*" >>log; }; gpuopt-run() { gpuopt "$@"; }']
    typed += [f"{line}\t" for line in lines]
    keyboard, terminal = os.openpty()
    ends = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    variables = {"PATH": os.defpath, "TERM": "xterm", "HOME": tmp_path}

    def logged():
        while select.select([keyboard], [], [], 0)[0]:
            os.read(keyboard, 65536)
        text = (tmp_path / "log").read_text()
        return text.count("\n") == len(lines) and text

    command = ["setsid", "--ctty", shell, start, "-i"]
    with subprocess.Popen(command, cwd=tmp_path, env=variables, **ends) as process:
        try:
            os.write(keyboard, "".join(f"{line}\n" for line in typed).encode())
            log = eventually(logged)
        finally:
            process.kill()
    assert [line.rstrip("/").replace("=", " ") for line in log.splitlines()] == [*lines.values()]


def test_the_deb_holds_the_same_and_names_what_it_needs(tmp_path):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("this is not Debian or Ubuntu")
    done = run(
        ["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "DEB", "-B", tmp_path], tmp_path
    )
    assert done.status == 0, done.stderr
    (package,) = tmp_path.glob("gpuopt_*.deb")
    assert "libdw1" in run(["dpkg-deb", "--field", package, "Depends"], tmp_path).stdout
    run(["dpkg-deb", "--extract", package, "root"], tmp_path)
    result = run(["root/usr/bin/gpuopt-run", "sh", "-c", "exit 4"], tmp_path)
    assert (result.status, result.report["complete"]) == (4, True)
