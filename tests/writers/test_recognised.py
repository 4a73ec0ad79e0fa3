"""Each real writer runs to its end with no configuration, and its own loader has the last word."""

from pathlib import Path
from typing import NamedTuple

import pytest

from harness import optimised, run, skip_when_sanitized
from real_writers import SETTINGS, status, training, writers
from report_checks import validate


class Expected(NamedTuple):
    format: str | None
    path: str  # a glob, where several files hold the last save
    atomic: bool | None = None  # None where the word can be argued over
    has_step: bool = True  # whether the format or the name has a place for it


EXPECTED = {
    "torch-in-place": Expected("torch", "ckpt.pt", atomic=False),
    "torch-renamed": Expected("torch", "ckpt.pt", atomic=True),
    "torch-numbered": Expected("torch", "ckpt_15.pt"),
    "torch-file-object": Expected("torch", "ckpt.pt", atomic=False),
    "torch-legacy": Expected("torch", "ckpt.pt", atomic=False),
    "torch-two-files": Expected("torch", "model.pt", atomic=False),
    "safetensors": Expected("safetensors", "model.safetensors", atomic=True),
    "lightning": Expected("lightning", "checkpoints/*.ckpt"),
    "huggingface": Expected("huggingface", "output/checkpoint-15"),
    "dcp": Expected("torch-distributed", "checkpoints/step_15"),
    "dcp-async": Expected("torch-distributed", "checkpoints/step_15"),
    "dcp-reused-folder": Expected("torch-distributed", "checkpoint", atomic=False, has_step=False),
    "orbax": Expected("orbax", "checkpoints/15", atomic=True),
    "npz": Expected("npz", "ckpt.npz", atomic=False, has_step=False),
    "npy": Expected("npy", "state.npy", atomic=False, has_step=False),
    "hdf5": Expected("hdf5", "ckpt.h5", atomic=False, has_step=False),
    "pickle": Expected("pickle", "ckpt.pkl", atomic=False),
    "gromacs": Expected("gromacs", "md.cpt", atomic=True),
    "lammps": Expected("lammps", "restart.a", atomic=False),
    "plain-c": Expected(None, "state.bin", atomic=False, has_step=False),
}


OWN_REPORTS = skip_when_sanitized("gloo and tensorstore have reports of their own", only="tsan")
NAMES = [
    pytest.param(writer.name, marks=OWN_REPORTS if writer.name.startswith(("dcp", "orbax")) else ())
    for writer in writers.WRITERS
]


@pytest.mark.parametrize("name", NAMES)
def test_the_last_save_is_named_and_safe(name, tmp_path, resumer):
    expected = EXPECTED[name]
    done = run(optimised(training(name)), tmp_path, SETTINGS)
    assert done.status == 0, done.stderr
    validate(done.report)

    answer = status(done.job)
    assert not answer["running"]
    impacts = answer["kill_impact"], done.report["kill_impact"]
    paths = set(tmp_path.resolve().glob(expected.path))
    step = resumer.step(name, tmp_path)
    assert step, (tmp_path / "resume.log").read_text()
    # GROMACS saves by the clock.
    assert step == 15 or name == "gromacs"

    for impact in impacts:
        assert impact["verdict"] == "safe", impact
        assert impact["save_in_progress"] is None
        checkpoint = impact["last_checkpoint"]
        assert Path(checkpoint["path"]) in paths
        assert checkpoint["format"] == expected.format
        assert checkpoint["step"] in ([step] if expected.has_step else [step, None])
        assert expected.atomic in (None, checkpoint["atomic"])
