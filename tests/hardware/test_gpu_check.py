"""Rehearses scripts/gpu-check, so that time on a real GPU is not spent debugging it."""

import json
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, environment, run, skip_when_sanitized

pytestmark = skip_when_sanitized("a bundle holds no sanitizer's runtime")

# A test program with the faults that gpu-check must catch.
FAULTY = """#!/bin/sh
train() { "$(dirname "$0")/../examples/train" --steps 2; }
case $1 in
  --list) printf '%s\\n' hangs differs crashes unseen varies no-device sound ;;
  hangs) [ -z "$GPUOPT_MODE" ] || { echo $$ >>"$PIDS"; exec sleep 120; } ;;
  differs) train; [ "$GPUOPT_OVERLAP" != verify ] || echo stale ;;
  crashes) train; [ "$GPUOPT_MODE" != safe ] || kill -TERM $$ ;;
  unseen) unset LD_PRELOAD; train ;;
  varies) echo $$ ;;
  no-device) echo "no CUDA-capable device" >&2; exit 3 ;;
  sound) train ;;
esac
"""


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    done = run([SOURCE / "scripts/lib/pack-bundle", BUILD, "first place", "simulated"], folder)
    assert done.status == 0, done.stderr
    return (folder / "first place").rename(folder / "moved")


@pytest.fixture
def bundle(packed, tmp_path):
    """A copy whose only test program is the faulty one."""
    copy = shutil.copytree(packed, tmp_path / "bundle", ignore=shutil.ignore_patterns("tests"))
    program = copy / "simulated/tests/cuda-faulty"
    program.parent.mkdir()
    program.write_text(FAULTY)
    program.chmod(0o755)
    return copy


def command(bundle, *options, only=()):
    # -S hides every installed package, as on a machine that has none.
    return [sys.executable, "-S", bundle / "gpu-check", *options, *(f"--only={o}" for o in only)]


def rehearse(bundle, folder, *options, only=(), env=None):
    words = command(bundle, "--simulate", *options, only=only)
    return run(words, folder, env={"OUT": folder / "out", "PIDS": folder / "pids", **(env or {})})


def rows(table):
    body = table.partition("------\n")[2].partition("\n\n")[0]
    cells = [re.split(r" {2,}", line, maxsplit=2) for line in body.splitlines()]
    return {name: (result, detail) for name, result, detail in cells}


def is_running(pid):
    return Path("/proc", pid).exists()


def test_a_moved_bundle_passes_and_keeps_its_evidence(packed, tmp_path):
    only = ["train", "train-driver", "calibrate", "torch", "time"]
    done = rehearse(packed, tmp_path, "--rounds=2", "--timeout=120", only=only)
    table = rows(done.stdout)
    assert done.status == 0, done.stdout + done.stderr
    assert re.match(r"launches [1-9]\d*, pool hits [1-9]", table["train"][1])
    assert table["train-driver"][0] == table["calibrate"][0] == "pass"
    assert table["torch"][0] == table["time torch"][0] == "skipped"
    for name in ("time train", "time train-wide", "time thrust-loop", "time upload-loop"):
        ratio = r"[\d.]+x \([\d.]+-[\d.]+\)"
        speeds = rf"safe {ratio}, fast {ratio}, by hand {ratio}; safe on the tuned twin {ratio}"
        assert re.search(rf"{speeds}.*n=2.*not a GPU's", table[name][1])
    assert "measured" not in done.stdout

    out = tmp_path / "out"
    assert sorted(file.name for file in out.iterdir()) == ["log.txt", "runs.tar.gz", "table.txt"]
    assert (out / "table.txt").read_text() == done.stdout
    with tarfile.open(out / "runs.tar.gz") as archive:
        [report] = [n for n in archive.getnames() if re.search(r"\d-train-verify/.*\.json", n)]
        assert json.load(archive.extractfile(report))["totals"]["launches"] > 0


def test_each_real_test_program_passes_the_first_scenario_that_it_lists(packed, tmp_path):
    programs = sorted(packed.glob("simulated/tests/*"))
    assert programs
    only, expected = [], {}
    for program in programs:
        listed = run([packed / "bin/gpusim-run", program, "--list"], tmp_path).stdout.split()
        only.append(" ".join([program.name, *listed[:1]]))
        expected[program.name] = "pass" if listed else "skipped"
    done = rehearse(packed, tmp_path, "--timeout=120", only=only)
    results = {name: result for name, (result, _) in rows(done.stdout).items()}
    assert results == expected, done.stdout
    assert "pass" in results.values()


def test_each_fault_is_named_and_the_check_goes_on(bundle, tmp_path):
    scenarios = ["differs", "crashes", "unseen", "varies", "no-device", "sound"]
    only = [f"cuda-faulty {scenario}" for scenario in scenarios]
    done = rehearse(bundle, tmp_path, "--timeout=120", only=only)
    table = {name.removeprefix("cuda-faulty "): row for name, row in rows(done.stdout).items()}
    assert done.status == 1
    assert table["differs"] == ("FAIL", "verify: stdout differs at line 4")
    assert table["crashes"] == ("FAIL", "safe, verify: killed by signal 15 (Terminated)")
    assert re.fullmatch("observe, safe, verify, fast: (no report|.* no calls)", table["unseen"][1])
    assert table["varies"][1].startswith("two bare runs differ too")
    assert table["no-device"] == ("FAIL", "bare: status 3: no CUDA-capable device")
    assert table["cuda-faulty"][0] == "pass"
    assert table["cuda-faulty"][1].startswith("1 of 6 scenarios")
    assert done.stdout.endswith("1 passed, 5 failed, 0 skipped\n")


def test_a_program_that_cannot_list_its_scenarios_fails(bundle, tmp_path):
    (bundle / "simulated/tests/cuda-faulty").write_text("#!/bin/sh\necho broken >&2; exit 9\n")
    done = rehearse(bundle, tmp_path, only=["cuda-faulty sound"])
    assert done.status == 1
    assert rows(done.stdout) == {"cuda-faulty --list": ("FAIL", "status 9: broken")}


def test_a_hanging_program_is_killed_and_the_next_one_runs(bundle, tmp_path):
    only = ["cuda-faulty hangs", "cuda-faulty no-device"]
    done = rehearse(bundle, tmp_path, "--timeout=2", "--jobs=1", only=only)
    table = rows(done.stdout)
    assert done.status == 1
    assert re.search(r"verify, fast: timed out after \d+ s", table["cuda-faulty hangs"][1])
    assert "status 3" in table["cuda-faulty no-device"][1]
    pids = (tmp_path / "pids").read_text().split()
    assert pids and not any(map(is_running, pids))


def test_what_the_budget_does_not_reach_is_no_pass(bundle, tmp_path):
    only = ["cuda-faulty hangs", "time train"]
    done = rehearse(bundle, tmp_path, "--budget=3", "--timeout=100", only=only)
    assert done.status == 1
    assert rows(done.stdout) == {
        "cuda-faulty": ("NOT RUN", "the time budget ran out"),
        "time train": ("NOT RUN", "the time budget ran out"),
    }


def test_an_interrupted_check_ends_its_programs_and_prints_the_table(bundle, tmp_path):
    pids = tmp_path / "pids"
    with subprocess.Popen(
        command(bundle, "--simulate", only=["cuda-faulty hangs"]),
        env=environment({"OUT": tmp_path / "out", "PIDS": pids}),
        stdout=subprocess.PIPE,
        text=True,
    ) as check:
        while check.poll() is None and not (pids.exists() and pids.read_text()):
            time.sleep(0.05)
        check.send_signal(signal.SIGTERM)
        assert rows(check.stdout.read()) == {"cuda-faulty": ("NOT RUN", "interrupted")}
    assert check.returncode == 1
    assert not is_running(pids.read_text().strip())


def test_a_framework_is_checked_when_installed_and_skipped_when_not(bundle, tmp_path):
    """The path for real hardware, with the simulator as the machine's GPU and train as PyTorch."""
    (bundle / "simulated").rename(bundle / "gpu")
    (tmp_path / "torch.py").touch()
    (bundle / "frameworks/run_torch.py").write_text(
        f"import os; os.execl({str(bundle / 'gpu/examples/train')!r}, 'train', '--steps', '2')"
    )
    words = [bundle / "bin/gpusim-run", *command(bundle, "--out=out", only=["torch", "jax"])]
    done = run(words, tmp_path, env={"PYTHONPATH": tmp_path})
    table = rows(done.stdout)
    assert done.status == 0, done.stdout + done.stderr
    assert re.fullmatch(r"launches [1-9].*, entry points unwrapped \d+", table["torch"][1])
    assert table["jax"] == ("skipped", f"not installed for {sys.executable}")


def probe(bundle, folder, variables, only=("probe",)):
    # Keeps a slow machine from looking like an idle host.
    env = {"GPUSIM_DEVICES": 2, "GPUSIM_IDLE_SECONDS": 1000, **variables}
    done = rehearse(bundle, folder, "--timeout=120", only=only, env=env)
    return done, {name.removeprefix("probe "): row for name, row in rows(done.stdout).items()}


@pytest.mark.parametrize(
    ("switch", "differing"),
    [
        ("", set()),
        ("free-waits=off", {"free-small", "free-large", "free-non-blocking", "free-peer"}),
        ("alloc-orders-streams=on", {"alloc"}),
        ("pinned-alloc-orders-streams=on", {"pinned-alloc"}),
        ("small-upload-waits=on", {"upload"}),
        ("fresh-memory=dirty", {"fresh-memory"}),
        ("d2d-needs-sm=on", {"d2d-small", "d2d-large"}),
        ("hmm=off", {"pageable-access"}),
    ],
)
def test_the_probes_find_the_switch_that_is_not_at_its_default(packed, tmp_path, switch, differing):
    name, _, value = switch.partition("=")
    variables = {"GPUSIM_" + name.upper().replace("-", "_"): value} if switch else {}
    done, table = probe(packed, tmp_path, variables)
    assert done.status == 0, done.stdout
    assert table.pop("launches")[0] == "skipped"
    assert {key for key, (result, _) in table.items() if result != "same"} == differing
    assert all(table[key][0] == "differs" and f"({name})" in table[key][1] for key in differing)
    assert done.stdout.endswith(f"probes: {12 - len(differing)} same, {len(differing)} different\n")


def test_a_probe_is_skipped_without_a_peer_and_fails_without_a_device(packed, tmp_path):
    done, table = probe(packed, tmp_path, {"GPUSIM_DEVICES": 1}, ["probe free-peer"])
    assert (done.status, table["free-peer"][0]) == (0, "skipped")
    done, table = probe(packed, tmp_path, {"GPUSIM_DEVICES": 0}, ["probe free-peer"])
    assert (done.status, table["free-peer"][0]) == (1, "FAIL")


@pytest.mark.parametrize(("kernels", "result"), [(2, "same"), (3, "differs"), (0, "skipped")])
def test_launches_are_compared_with_the_profilers_count(bundle, tmp_path, kernels, result):
    """A probe that launches two kernels stands in for PyTorch."""
    (bundle / "simulated").rename(bundle / "gpu")
    (tmp_path / "torch.py").touch()
    (bundle / "frameworks/run_torch.py").write_text(
        f"import os; print('kernels', {kernels}, flush=True); "
        f"os.execl({str(bundle / 'gpu/probes')!r}, 'probes', 'free-small')"
    )
    words = [bundle / "bin/gpusim-run", *command(bundle, "--out=out", only=["probe launches"])]
    done = run(words, tmp_path, env={"PYTHONPATH": tmp_path})
    assert (done.status, rows(done.stdout)["probe launches"][0]) == (0, result), done.stdout


def test_our_launch_count_is_compared_with_cuptis(packed, bundle, tmp_path):
    if not (packed / "sim/libcupti.so.13").exists():
        pytest.skip("CUPTI's headers were not found")
    done = rehearse(packed, tmp_path / "sound", "--timeout=120", only=["cupti"])
    assert (done.status, list(rows(done.stdout))) == (0, ["cupti train", "cupti train-driver"])
    for result, detail in rows(done.stdout).values():
        assert result == "pass"
        assert re.fullmatch(r".* gpuopt ([1-9]\d*), by CUPTI \1, by CUPTI when injected \1", detail)

    # A program that launches more once the hooks are gone stands for launches that they miss.
    train = bundle / "simulated/examples/train"
    real = train.rename(train.with_name("real"))
    train.write_text(
        '#!/bin/sh\n[ -z "$CUDA_INJECTION64_PATH" ] && steps=2 || steps=3\n'
        f'exec "{real}" --steps $steps >/dev/null\n'
    )
    train.chmod(0o755)
    done = rehearse(bundle, tmp_path / "missed", "--timeout=120", only=["cupti train"])
    assert (done.status, rows(done.stdout)["cupti train"][0]) == (1, "FAIL")

    (bundle / "sim/libcupti.so.13").write_text("")
    done = rehearse(bundle, tmp_path / "none", "--timeout=120", only=["cupti train-driver"])
    assert (done.status, rows(done.stdout)["cupti train-driver"][0]) == (0, "skipped")


def test_the_watcher_alone_loads_the_bundled_libraries(packed, tmp_path):
    train = [packed / "simulated/examples/train", "--steps", "2"]
    done = run(
        [packed / "bin/gpusim-run", packed / "bin/gpuopt-run", *train],
        tmp_path,
        env={"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": tmp_path / "loader"},
    )
    assert done.status == 0
    traces = [file.read_text() for file in tmp_path.glob("loader.*")]
    loaded = [re.findall(r"calling init: (\S+)", trace) for trace in traces]
    [program] = [paths for paths in loaded if any("libgpuopt.so" in path for path in paths)]
    [watcher] = [paths for paths in loaded if any("libdw" in path for path in paths)]
    assert not [path for path in program if "/watcher/" in path]
    assert any(path.endswith("/lib/unwind/libunwind.so.8") for path in program)
    from_the_machine = {
        Path(path).name.split(".")[0] for path in watcher if "/watcher/" not in path
    }
    assert from_the_machine <= {"libc", "libm", "ld-linux-x86-64", "ld-linux-aarch64"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--bundle=nowhere"], "nowhere is not a bundle"),
        ([], "has no programs for a GPU"),
        (["--simulate", "--only=tourch"], "no check matches --only tourch"),
        (["--simulate", "--out=file/out"], "cannot write to file/out"),
        (["--simulate", "--jobs=0"], "must be above 0"),
    ],
)
def test_bad_input_is_refused_by_name(bundle, tmp_path, options, message):
    (tmp_path / "file").touch()
    done = run(command(bundle, *options), tmp_path, env={"OUT": tmp_path / "out"})
    assert (done.status, done.stdout) == (2, "")
    assert message in done.stderr
