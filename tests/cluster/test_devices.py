"""gpuopt devices, calibrate and doctor."""

import json
import re
from pathlib import Path

import pytest

from cluster import (
    NVML,
    TOOLS,
    as_json,
    gpuopt,
    needs_namespaces,
    needs_nvml,
    needs_ranked_job,
    needs_tool,
    paused_ranks,
)
from fault_pairs import finding_of
from harness import SOURCE, TEST_BIN, optimised, run, simulated
from live_job import LiveJob, eventually, needs_opencl
from report_checks import checked_report

FIRST_UUID = "67707573696d2d6465766963652d2d00"
TWO_DEVICES = simulated([], "--devices", "2")
SMALL = ("--size", "64K")


def figures(profile):
    return {key: value for key, value in profile.items() if key.endswith(("_s", "flops"))}


@needs_ranked_job
@needs_nvml
def test_a_card_and_its_runtime_are_one_device_whatever_their_order(tmp_path):
    env = {"LD_LIBRARY_PATH": NVML}
    listed = as_json(gpuopt(tmp_path, "devices", "--json", env=env, wrapper=TWO_DEVICES))
    by_address = {device["pci_address"]: device for device in listed}
    hidden, first = by_address["0000:e1:00.0"], by_address["0000:e2:00.0"]
    assert (hidden["apis"], hidden["sensors"]["celsius"], hidden["cache_bytes"]) == ([], 99, None)
    assert (first["apis"], first["uuid"], first["sensors"]["celsius"]) == (["cuda"], FIRST_UUID, 61)
    assert first["links"] == [{"to": "0000:e3:00.0", "by": "NVLink x4"}]
    assert first["nominal"]["memory_bytes_per_s"] > 1e12 and first["nominal"]["flops"] > 1e13
    text = gpuopt(tmp_path, "devices", env=env, wrapper=TWO_DEVICES).stdout
    assert "NVLink x4" in text and "Shared memory" in text


@needs_namespaces("--mount")
def test_cards_that_only_sysfs_shows_have_their_links_and_affinity(tmp_path):
    cards = {
        "pci0000:00/0000:00:01.0/0000:01:00.0/0000:03:00.0": ("0x1002", 0, "7"),
        "pci0000:00/0000:00:01.0/0000:01:00.0/0000:04:00.0": ("0x1002", 0, "7"),
        "pci0000:00/0000:00:02.0/0000:05:00.0": ("0x1002", 0, "8"),
        "pci0000:80/0000:80:01.0/0000:81:00.0": ("0x8086", 1, ""),
    }
    (tmp_path / "bus").mkdir()
    for place, (vendor, node, hive) in cards.items():
        card = tmp_path / "tree" / place
        (card / "xgmi_hive_info").mkdir(parents=True)
        files = {"vendor": vendor, "class": "0x038000", "numa_node": node, "local_cpulist": "0-7"}
        files |= {"max_link_speed": "16.0 GT/s PCIe", "max_link_width": 16}
        for name, text in (files | {"xgmi_hive_info/xgmi_hive_id": hive}).items():
            (card / name).write_text(f"{text}\n")
        (tmp_path / "bus" / card.name).symlink_to(card)
    mounted = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount --bind bus /sys/bus/pci/devices && "$@"',
        "",
    ]
    listed = as_json(gpuopt(tmp_path, "devices", "--json", wrapper=mounted))
    first, *_, intel = [device for device in listed if device["pcie"]]
    assert [link["by"] for link in first["links"]] == ["xGMI", "host bridge", "sockets"]
    assert (intel["vendor"], intel["numa_node"], intel["cpus"]) == ("Intel", 1, "0-7")
    assert first["nominal"]["link_bytes_per_s"] == pytest.approx(31.5e9, rel=0.01)
    assert set(intel["sensors"].values()) == {None}


@needs_opencl
def test_pocl_is_measured_and_the_next_job_uses_its_profile(tmp_path):
    env = {"GPUOPT_PROFILES": tmp_path / "kept"}
    done = gpuopt(tmp_path, "calibrate", "--api", "opencl", "--size", "8M", "--json", env=env)
    assert done.status == 0, done.stderr
    profile = as_json(done)[0]
    assert [key for key, value in figures(profile).items() if not value] == ["peer_bytes_per_s"]
    assert profile in [
        one["profile"] for one in as_json(gpuopt(tmp_path, "devices", "--json", env=env))
    ]
    job = run(optimised([TEST_BIN / "opencl-pairs", "duplicate-transfer", "faulty"]), tmp_path, env)
    upload = checked_report(job)["time"]["bandwidth"][0]
    assert upload["peak_is_calibrated"]
    assert upload["peak_bytes_per_s"] == pytest.approx(
        min(profile["pinned_upload_bytes_per_s"], profile["pinned_download_bytes_per_s"])
    )


@needs_ranked_job
def test_cuda_kernels_check_out_and_only_the_named_device_is_measured(tmp_path):
    env = {"GPUOPT_PROFILES": tmp_path / "kept"}
    name = " GPU-67707573-696D-2D64-6576-6963652D2D00"
    arguments = ["calibrate", "--api", "cuda", "--device", name, *SMALL, "--json"]
    (profile,) = as_json(gpuopt(tmp_path, *arguments, env=env, wrapper=TWO_DEVICES))
    assert all(figures(profile).values()), profile
    assert [file.name for file in (tmp_path / "kept").iterdir()] == [f"cuda-{FIRST_UUID}.json"]
    unknown = gpuopt(tmp_path, "calibrate", "--device", "0", env=env, wrapper=TWO_DEVICES)
    assert unknown.status == 1 and "UUID or PCI address '0'" in unknown.stderr


@needs_ranked_job
def test_a_profile_moves_the_ceiling_and_a_damaged_one_is_named(tmp_path):
    path = tmp_path / f"cuda-{FIRST_UUID}.json"
    program = [TEST_BIN / "cuda-pairs", "low-bandwidth", "faulty"]
    command = simulated(optimised(program, "--profiles", tmp_path), "--clock", "modelled")
    # As the first release with profiles wrote them, less some figures.
    slow_link = {"pinned_upload_bytes_per_s": 1e9, "pinned_download_bytes_per_s": 1e9}
    path.write_text(json.dumps({"version": 1, "flops": None} | slow_link))
    report = run(command, tmp_path).report
    assert finding_of(report, "low-bandwidth") is None
    assert report["time"]["bandwidth"][0]["peak_bytes_per_s"] == 1e9
    for text in ("{", '{"version": 2}', '{"version": 1, "flops": -1}'):
        path.write_text(text)
        done = run(command, tmp_path)
        assert done.status == 0 and f"{path} cannot be used" in done.stderr
        assert done.report["time"]["bandwidth"][0]["peak_is_assumed"]


@needs_ranked_job
@needs_tool("hipcc")
def test_hip_measures_copies_where_its_kernels_cannot_run_and_they_compile(tmp_path):
    env = {"GPUOPT_PROFILES": tmp_path / "kept"}
    done = gpuopt(
        tmp_path, "calibrate", "--api", "hip", *SMALL, "--json", env=env, wrapper=TWO_DEVICES
    )
    profile = as_json(done)[0]
    assert profile["pinned_upload_bytes_per_s"] and profile["peer_bytes_per_s"]
    assert profile["flops"] is None and "not measured: kernels" in done.stderr
    source = tmp_path / "kernels.hip"
    source.write_text('#include <hip/hip_runtime.h>\n#include "kernels/calibration.inc"\n')
    built = run(
        [TOOLS["hipcc"], "--genco", "--offload-arch=gfx90a", f"-I{SOURCE}", source, "-o", "code"],
        tmp_path,
    )
    assert built.status == 0, built.stderr
    assert b"multiply_add" in (tmp_path / "code").read_bytes()


def checks_of(done, part):
    return {check["name"]: check for check in as_json(done)[part]}


def test_doctor_names_what_is_at_fault_on_the_machine(tmp_path):
    checks = checks_of(gpuopt(tmp_path, "doctor", "--json"), "machine")
    assert {"cuda", "CUPTI", "sensors", "libunwind", "other preloads"} <= set(checks)
    assert Path(checks["libgpuopt"]["found"]).is_file()
    assert all(
        c["advice"] or c["found"] == "none" for c in checks.values() if c["state"] != "found"
    )
    (tmp_path / "file").touch()
    env = {"GPUOPT_OUT": "file/out", "GPUOPT_POOL": "maybe", "LD_PRELOAD": "libm.so.6"}
    done = gpuopt(tmp_path, "doctor", "--json", env=env)
    checks = checks_of(done, "machine")
    assert done.status == 11
    assert checks["output"]["state"] == checks["settings"]["state"] == "fault"
    assert "libm.so.6" in checks["other preloads"]["found"]


@needs_ranked_job
def test_doctor_finds_the_rank_that_is_not_hooked(tmp_path):
    with paused_ranks(tmp_path / "whole", ["--steps 1"] * 2) as ranks:
        checks = checks_of(gpuopt(tmp_path, "doctor", ranks[0].job, "--json"), "job")
        assert checks["ranks"]["found"] == "all 2 are hooked"
    script = "RANK=0 cat <&3 & RANK=1 env -u LD_PRELOAD cat <&3 & wait"
    with LiveJob(
        optimised(["sh", "-c", f"exec 3<&0; {script}"]), tmp_path, {"WORLD_SIZE": 2}
    ) as job:
        eventually(
            lambda: re.search("be hooked: 1$", gpuopt(tmp_path, "doctor", job.job).stdout, re.M)
        )
        assert gpuopt(tmp_path, "doctor", job.job).status == 11
