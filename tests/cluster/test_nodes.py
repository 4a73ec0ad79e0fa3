"""One job on several nodes, which share nothing but a folder."""

import os
import resource
import signal
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from cluster import NODE_NAMESPACES, as_json, gpuopt, needs_namespaces, on_node
from harness import Run, optimised, run
from live_job import LiveJob, eventually, has_ended, job_folders, needs_opencl, scripted
from perfetto_trace import Trace
from report_checks import checked_report
from steered import Steered, await_line, is_stopped

pytestmark = needs_namespaces(*NODE_NAMESPACES)

UPTIMES_S = (5_000, 0, 900_000)


def variables(rank, size):
    place = {"RANK": rank, "WORLD_SIZE": size, "GROUP_WORLD_SIZE": size}
    return place | {"MASTER_ADDR": "node0", "MASTER_PORT": 29500}


def node(rank):
    return on_node(f"node{rank}", UPTIMES_S[rank])


def status(folder):
    return as_json(gpuopt(folder, "status", "gpuopt-out/latest", "--json"))


@contextmanager
def steered_nodes(folder, count=2, size=None, options=()):
    with ExitStack() as stack:
        ranks = []
        for rank in range(count):
            env = variables(rank, size or count)
            ranks.append(stack.enter_context(Steered(folder, *options, env=env, node=node(rank))))
            eventually(lambda: len(status(folder)["nodes"]) == len(ranks))
        yield ranks


def save_shard(ranks, rank, step):
    ranks[rank].do(f"save({step}, 'ckpt_step{step}_rank{rank}.pkl')")


def save_all(ranks, step):
    for rank in range(len(ranks)):
        save_shard(ranks, rank, step)
    eventually(lambda: ranks[0].verdict() == "safe")


def descendant(job, name):
    """Its pid outside the node."""
    pending = [job.process.pid]
    while pending:
        pid = pending.pop()
        if Path(f"/proc/{pid}/comm").read_text().startswith(name):
            return pid
        pending += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    raise AssertionError(f"the node has no {name}")


@needs_opencl
def test_nodes_that_start_at_once_give_one_report_on_one_clock(tmp_path):
    started = time.monotonic()
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(
                LiveJob(
                    [*node(rank), *optimised(scripted(f"allocate {10**rank} pause"))],
                    tmp_path,
                    variables(rank, 3),
                )
            )
            for rank in range(3)
        ]
        jobs[0].await_allocations(111)
        assert not jobs[0].report["final"]
        runs = [job.finish() for job in jobs]
    assert len(job_folders(tmp_path)) == 1
    assert [path.name for path in (tmp_path / "gpuopt-out").iterdir() if path.is_symlink()] == [
        "latest"
    ]
    report = checked_report(runs[0])
    assert report["final"] and report["complete"]
    assert report["totals"]["allocations"] == report["totals"]["frees"] == 111
    assert [(row["rank"], row["host"]) for row in report["ranks"]] == [
        (n, f"node{n}") for n in range(3)
    ]
    assert len(report["devices"]) == 3
    assert report["duration_s"] < time.monotonic() - started + 3
    assert sum("3 processes on 3 nodes" in done.stderr for done in runs) == 1
    assert sum("report.json" in done.stderr for done in runs) == 1

    calls = [s for s in Trace(runs[0].job).slices if s.name == "clCreateBuffer"]
    assert len(calls) == 111
    assert (max(s.start for s in calls) - min(s.start for s in calls)) / 1e9 < report["duration_s"]


def test_a_save_is_safe_only_once_every_node_has_written_its_part(tmp_path):
    with steered_nodes(tmp_path) as ranks:
        save_shard(ranks, 0, 10)
        assert "1 of 2 ranks" in ranks[0].impact()["reason"]
        save_shard(ranks, 1, 10)
        eventually(lambda: ranks[0].verdict() == "safe")
        assert len(ranks[0].impact()["last_checkpoint"]["files"]) == 2

        save_shard(ranks, 1, 20)
        impact = ranks[0].impact()
        assert impact["verdict"] == "unsafe" and "node0 has not written" in impact["reason"]
        ranks[0].do("begin(20, 'ckpt_step20_rank0.pkl')")
        assert gpuopt(tmp_path, "kill", ranks[0].job).status == 3
        ranks[0].do("end()")
        impact = ranks[0].impact()
        assert (impact["verdict"], impact["last_checkpoint"]["step"]) == ("safe", 20)
        assert {(one["host"], one["rank"]) for one in impact["affected"]} == {
            ("node0", 0),
            ("node1", 1),
        }


def test_a_node_that_goes_quiet_makes_the_verdict_unknown(tmp_path):
    with steered_nodes(tmp_path) as ranks:
        ranks[0].do("save(1)")
        eventually(lambda: ranks[0].verdict() == "safe")
        watcher = descendant(ranks[1], "gpuopt")
        os.kill(watcher, signal.SIGSTOP)
        impact = ranks[0].impact()
        assert impact["verdict"] == "unknown" and "node1 has gone quiet" in impact["reason"]
        assert gpuopt(tmp_path, "kill", ranks[0].job).status == 4
        eventually(lambda: ranks[0].report["nodes"][1]["state"] == "quiet")
        assert ranks[0].report["kill_impact"]["verdict"] == "unknown"
        os.kill(watcher, signal.SIGCONT)
        eventually(lambda: ranks[0].verdict() == "safe")

        os.kill(watcher, signal.SIGKILL)
        eventually(lambda: has_ended(watcher))
        forced = gpuopt(tmp_path, "kill", ranks[0].job, "--force")
        assert forced.status == 1 and "node1, where processes may be left" in forced.stdout
        assert ranks[0].finish().status == 128 + signal.SIGTERM
        assert ranks[1].do("result = 6 * 7") == "42"
        assert not ranks[0].report["complete"]


def test_a_node_that_has_not_come_makes_the_verdict_unknown(tmp_path):
    with steered_nodes(tmp_path, count=1, size=2) as (first,):
        first.do("save(1)")
        impact = first.impact()
        assert impact["verdict"] == "unknown" and "GPUOPT_OUT must be" in impact["reason"]


def test_a_node_finds_its_job_behind_the_link_that_an_earlier_job_removed(tmp_path):
    with steered_nodes(tmp_path, count=1, size=2) as (first,):
        (link,) = (tmp_path / "gpuopt-out").glob(".job-*.0")
        link.rename(link.with_suffix(".1"))
        run([*node(1), *optimised(["true"])], tmp_path, variables(1, 2))
        assert job_folders(tmp_path) == [first.job.resolve()]


def test_kill_waits_for_the_next_whole_save_and_ends_every_node(tmp_path):
    with steered_nodes(tmp_path) as ranks:
        save_all(ranks, 10)
        with ranks[0].start_gpuopt("kill", ranks[0].job, "--after-checkpoint") as kill:
            await_line(kill, "waiting for the next save")
            time.sleep(1.5)  # the clocks are matched no better
            save_shard(ranks, 0, 20)
            time.sleep(0.5)
            assert [rank.do("result = 1") for rank in ranks] == ["1", "1"]
            save_shard(ranks, 1, 20)
            stdout, stderr = kill.communicate(timeout=60)
        assert kill.returncode == 0, stderr
        assert "step 20" in stdout
        assert [rank.finish().status for rank in ranks] == [128 + signal.SIGTERM] * 2
    assert checked_report(Run(0, "", "", tmp_path))["kill_impact"]["verdict"] == "safe"
    assert not [*ranks[0].job.glob("request.*"), *ranks[0].job.glob("**/answer.*")]


def test_no_node_gets_sigkill_while_another_saves_in_its_handler(tmp_path):
    with steered_nodes(tmp_path) as ranks:
        ranks[0].do("save(1)")
        ranks[0].do(
            "signal.signal(15, lambda *_: "
            "(begin(2), time.sleep(3), end(), time.sleep(0.2), os._exit(0)))"
        )
        ranks[1].do(
            "signal.signal(15, lambda *_: (time.sleep(2), open('late', 'w'), time.sleep(99)))"
        )
        eventually(lambda: ranks[0].verdict() == "safe")
        done = gpuopt(tmp_path, "kill", ranks[0].job, "--grace", "1s")
        assert done.status == 0 and "step 2" in done.stdout, done
        assert [rank.finish().status for rank in ranks] == [0, 128 + signal.SIGKILL]


def test_a_job_on_one_other_machine_is_reached_and_thaws_when_the_request_goes(tmp_path):
    with steered_nodes(tmp_path, count=1) as (only,):
        only.do("save(1)")
        assert only.verdict() == "safe"
        program = descendant(only, "python")
        request = only.job / "request.0123.freeze"
        request.touch()
        eventually(lambda: is_stopped(program))
        request.unlink()
        eventually(lambda: not is_stopped(program))
        # Its pid there may be anything here.
        assert gpuopt(tmp_path, "kill", only.pid).status == 1
        assert gpuopt(tmp_path, "kill", only.job).status == 0
        assert only.finish().status == 128 + signal.SIGTERM


def test_a_freeze_outlasts_a_request_that_cannot_be_answered(tmp_path):
    with steered_nodes(tmp_path, count=1) as (only,):
        program = descendant(only, "python")
        freeze = only.job / "request.0123.freeze"
        freeze.touch()
        eventually(lambda: [*only.job.glob("**/answer.0123")])
        (answer,) = only.job.glob("**/answer.0123")
        answer.with_suffix(".4567").mkdir()  # where the answer should go
        (only.job / "request.4567.brief").touch()
        for _ in range(2):  # the second is served after that failure
            status(tmp_path)
        assert is_stopped(program)
        freeze.unlink()
        eventually(lambda: not is_stopped(program))


def test_a_job_that_kill_can_no_longer_ask_is_not_taken_for_ended(tmp_path):
    with steered_nodes(tmp_path) as ranks:
        save_all(ranks, 10)
        options = ["--after-checkpoint", "--timeout", "3s"]
        with ranks[0].start_gpuopt("kill", ranks[0].job, *options) as kill:
            await_line(kill, "waiting for the next save")
            # Unlike a folder's mode, this keeps root from writing a request too.
            resource.prlimit(kill.pid, resource.RLIMIT_NOFILE, (3, 3))
            stdout, stderr = kill.communicate(timeout=60)
        assert kill.returncode == 5 and "nothing was killed" in stderr, (stdout, stderr)
        assert [rank.do("result = 1") for rank in ranks] == ["1", "1"]


@pytest.mark.parametrize("ending", ["in order", "with its machine"])
def test_a_later_job_with_the_same_name_gets_a_new_folder(tmp_path, ending):
    with steered_nodes(tmp_path, count=1) as (first,):
        if ending == "in order":
            first.finish()
    eventually(lambda: not status(tmp_path)["running"])
    done = run([*node(1), *optimised(["true"])], tmp_path, variables(0, 1))
    assert len(job_folders(tmp_path)) == 2
    assert [one["host"] for one in checked_report(done)["nodes"]] == ["node1"]


def test_programs_that_only_share_a_name_are_not_judged_as_one(tmp_path):
    with ExitStack() as stack:
        jobs = [stack.enter_context(Steered(tmp_path, "--job", "x", node=node(n))) for n in (0, 1)]
        eventually(lambda: len(status(tmp_path)["nodes"]) == 2)
        jobs[0].do("save(1)")
        assert "separately started programs" in jobs[0].impact()["reason"]
