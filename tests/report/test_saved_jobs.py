"""`gpuopt report` on what is on disk."""

import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import jsonschema
import pytest

from harness import GPUOPT, optimised, run
from report_checks import SCHEMA, rendered, validate

# Written by gpuopt 0.1.0 for five steps of the train example. Never regenerate it.
FIRST_VERSION = Path(__file__).parent / "recording_v1"
FIXTURES = sorted(Path(__file__).parent.glob("recording_v*"))
PROSE = {"basis", "reason", "meaning"}


@pytest.fixture
def job(tmp_path):
    return shutil.copytree(FIRST_VERSION / "recording", tmp_path / "job/recording").parent


def limited_to(new, old):
    """new, less the keys that old lacks, and with old's prose."""
    if isinstance(old, dict):
        return {k: v if k in PROSE else limited_to(new[k], v) for k, v in old.items()}
    if isinstance(old, list):
        return [limited_to(a, b) for a, b in zip(new, old, strict=True)]
    return new


def test_the_schema_is_well_formed_and_rejects_a_report_without_a_fixed_key(job):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    report = json.loads(rendered(job, "json"))
    validate(report)
    del report["kill_impact"]["verdict"]
    with pytest.raises(jsonschema.ValidationError):
        validate(report)


def test_every_version_up_to_the_one_that_is_written_has_a_fixture(tmp_path):
    state = run(optimised(["true"]), tmp_path).job / "recording/job.state"
    written = int.from_bytes(state.read_bytes()[8:12], "little")
    stored = [(fixture / "recording/job.state").read_bytes()[8:12] for fixture in FIXTURES]
    assert sorted(int.from_bytes(field, "little") for field in stored) == [*range(1, written + 1)]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_a_recording_of_each_version_gives_the_figures_that_it_gave(tmp_path, fixture):
    job = shutil.copytree(fixture / "recording", tmp_path / "job/recording").parent
    expected = json.loads((fixture / "report.json").read_text())
    assert limited_to(json.loads(rendered(job, "json")), expected) == expected


def test_the_text_view_shows_sites_kernels_and_the_checkpoint(job):
    text = rendered(job, "text")
    for part in ["cuda_runtime_trainer.cu:42", "grid 16, block 128", "checkpoint.safetensors"]:
        assert part in text


def test_the_page_is_well_nested_and_refers_to_nothing_else(job):
    class Page(HTMLParser):
        open_tags = []

        def handle_starttag(self, tag, attributes):
            assert tag != "script" and not {"src", "href"} & dict(attributes).keys()
            if tag != "meta":
                self.open_tags.append(tag)

        def handle_endtag(self, tag):
            assert self.open_tags.pop() == tag

    html = rendered(job, "html")
    Page().feed(html)
    assert Page.open_tags == []
    assert "cuda_runtime_trainer.cu:42" in html


def test_what_a_killed_watcher_leaves_half_written_does_no_harm(job):
    before = rendered(job, "json")
    (job / "recording/job.state.tmp").write_bytes(b"gpuop")
    events = job / "recording/process-1.events.0"
    events.write_bytes(events.read_bytes()[:-9])
    assert rendered(job, "json") == before


@pytest.mark.parametrize("name", ["job.state", "process-1.state"])
def test_a_newer_version_is_refused_with_the_cause(job, name):
    path = job / "recording" / name
    old = path.read_bytes()
    path.write_bytes(old[:8] + b"\x02" + old[9:])
    done = run([GPUOPT, "report", job], job)
    assert (done.status != 0, done.stdout) == (True, "")
    assert "use a newer gpuopt" in done.stderr
