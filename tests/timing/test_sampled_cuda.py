"""What gpuopt samples of a CUDA program. Every time here is modelled."""

from itertools import pairwise

import pytest
from pytest import approx

from harness import BUILD, SCHEDULES
from sampled import (
    GRAPH,
    PAGEABLE,
    Direction,
    Effect,
    assert_round_trip_is_confirmed_once,
    needs,
    sample,
)
from scenarios import FAST, assert_counters, assert_unchanged

PROGRAM = "timing-cuda"
pytestmark = needs(PROGRAM)

MIB = 1 << 20
LINK_BYTES_PER_NS = 55
START_NS = 2000  # of any work on the simulated device


def link_ns(size):
    return START_NS + size / LINK_BYTES_PER_NS


@pytest.mark.parametrize("mode", ["observe", "safe", "fast"])
def test_each_kind_of_work_gets_its_own_duration(mode, tmp_path):
    sampled = sample(PROGRAM, "kinds_of_work", tmp_path, mode=mode)
    (kernel,) = {call.kernel for call in sampled.of("call", effect=Effect.LAUNCH)}
    assert sampled.durations(kernel=kernel, amount=1) == approx([1e6] * 2, rel=0.02)
    assert sampled.durations(kernel=kernel, amount=2) == approx([2e5] * 2, rel=0.02)
    uploads = sampled.durations(direction=Direction.UPLOAD, amount=8 * MIB, flags=0)
    assert uploads == approx([link_ns(8 * MIB)] * 2, rel=0.02)
    sets = sampled.durations(effect=Effect.SET, amount=8 * MIB)
    assert sets == approx([START_NS + 8 * MIB / 2015] * 2, rel=0.02)


def test_a_blocking_copys_time_leaves_out_the_kernel_before_it(tmp_path):
    sampled = sample(PROGRAM, "blocking_copies_behind_a_kernel", tmp_path)
    (download,) = sampled.durations(direction=Direction.DOWNLOAD, flags=0)
    (upload,) = sampled.durations(direction=Direction.UPLOAD, flags=PAGEABLE)
    kernel = sampled.durations(effect=Effect.LAUNCH, amount=1)[0]
    assert kernel == approx(20e6, rel=0.02)
    assert link_ns(4 * MIB) <= download < kernel / 10
    assert link_ns(MIB // 2) <= upload < kernel / 10


def test_a_wait_for_an_event_brings_samples_in(tmp_path):
    sampled = sample(PROGRAM, "only_an_event_is_waited_for", tmp_path)
    assert sampled.durations(amount=2) == approx([1e6], rel=0.02)


def test_the_launch_calls_latency_is_taken_out_of_a_sample_in_an_idle_stream(tmp_path):
    sampled = sample(PROGRAM, "launches_into_an_idle_stream", tmp_path)
    # A launch call takes 3000 ns.
    assert min(sampled.durations(amount=1)) == approx(min(sampled.durations(amount=2)), abs=2000)


def test_a_graph_is_timed_as_a_whole_and_its_capture_leaves_nothing(tmp_path):
    sampled = sample(PROGRAM, "graph", tmp_path)
    assert sampled.durations(flags=GRAPH, kernel=0) == approx([3e6], rel=0.02)
    assert not sampled.durations(flags=0, amount=1)
    assert not [line for line in sampled.story() if line.startswith("recorded")]


def test_sampling_stays_within_its_allowance_and_keeps_credit_for_a_new_kernel(tmp_path):
    sampled = sample(PROGRAM, "many_launches", tmp_path)
    ((elapsed,),) = sampled.told("nanoseconds")
    least_cost = 8000  # two records, two queries, the elapsed time, and the device's share
    assert 4 < len(sampled.durations(amount=1)) < (600_000 + 0.003 * int(elapsed)) / least_cost
    assert len(sampled.durations(amount=7)) == 1


def test_some_calls_time_their_hook_without_the_real_call(tmp_path):
    records = sample(PROGRAM, "many_launches", tmp_path).records
    launches = [r for r in records if r.type == "call" and r.effect == Effect.LAUNCH]
    pairs = [(call, hook) for call, hook in pairwise(records) if hook.type == "hook"]
    assert len(launches) / 64 < len(pairs) < len(launches) / 16
    for call, hook in pairs:
        assert (call.type, call.effect) == ("call", hook.effect)
        assert hook.lead_ns + hook.lag_ns < call.end_ns - call.start_ns
    assert any(hook.tail_ns > 0 for _, hook in pairs)


def test_timing_off_records_only_the_calls(tmp_path):
    for scenario in ["round_trips", "order", "addresses"]:
        sampled = sample(PROGRAM, scenario, tmp_path / scenario, timing="off")
        assert {record.type for record in sampled.records} == {"call"}


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize(
    "name",
    [
        "fault_with_samples_pending",
        "fork_and_exit_with_samples_pending",
        "stream_is_idle_after_a_blocking_call",
        "small_upload_behind_a_waiting_kernel",
    ],
)
def test_events_change_nothing(name, schedule, tmp_path):
    assert_unchanged(PROGRAM, name, tmp_path, [["--mode", "observe"], FAST], schedule=schedule)


def test_a_query_after_a_blocking_or_refused_call_lets_our_late_event_end(tmp_path):
    late = BUILD / "tests/lib/liblate_events.so"
    sampled = sample(PROGRAM, "stream_is_idle_after_a_blocking_call", tmp_path, beneath=late)
    assert len(sampled.told("delayed")) == 2


def test_events_leave_the_queue_behind_a_gate_to_the_program(tmp_path):
    (result,) = assert_unchanged(PROGRAM, "queue_filled_behind_a_gate", tmp_path, [[]])
    assert_counters(result, {"timing.samples": 0})


def test_events_are_not_counted_as_the_programs_calls(tmp_path):
    on, off = assert_unchanged(PROGRAM, "kinds_of_work", tmp_path, [[], ["--timing", "off"]])
    assert on.calls == off.calls
    assert on.report["counters"]["timing.samples"] > 0
    assert_counters(off, {"timing.samples": 0})


def test_a_reset_discards_the_contexts_samples(tmp_path):
    (result,) = assert_unchanged(PROGRAM, "reset_with_samples_pending", tmp_path, [[]])
    counters = result.report["counters"]
    assert counters["timing.discarded"] >= 1
    assert counters["timing.discarded"] + counters["timing.samples"] == 2


def test_marks_give_the_order_between_streams(tmp_path):
    assert sample(PROGRAM, "order", tmp_path).story(Effect.WAIT) == [
        "independent independent",
        "ordered ordered",
        "prefetched managed 4096",
        f"prefetched independent managed {MIB}",
        "recorded independent event",
        "stream_awaits ordered event",
        "opaque ordered",
        "host_awaits event",
        "WAIT",
        "host_awaits_device",
        "WAIT",
        "polled event 1",
        "WAIT 2",
        "polled 1 1",
    ]


def test_launches_name_their_blocks_and_other_routes_are_marked(tmp_path):
    assert sample(PROGRAM, "addresses", tmp_path).story(Effect.LAUNCH) == [
        "addresses first inside_second",
        "LAUNCH 1",
        "addresses",
        "LAUNCH 1",
        "LAUNCH 1",
        "escaped stored",
        "escaped exported",
    ]


@pytest.mark.parametrize(
    ("name", "hashes"), [("repeated_upload", 1), ("change_between_the_fingerprints_samples", 2)]
)
def test_two_hashes_confirm_or_refute_a_repeat(name, hashes, tmp_path):
    sampled = sample(PROGRAM, name, tmp_path)
    contents = sampled.of("content")
    assert len(contents) == 12
    assert len({content.fingerprint for content in contents}) == 1
    hashed = [content.hash for content in contents if content.has_hash]
    assert (len(hashed), len(set(hashed))) == (2, hashes)
    for record, following in zip(sampled.records, sampled.records[1:], strict=False):
        if record.type == "content":
            assert following.effect == Effect.COPY and following.site != 0


def test_a_round_trip_is_confirmed(tmp_path):
    assert_round_trip_is_confirmed_once(sample(PROGRAM, "round_trips", tmp_path))


def test_a_hash_beyond_the_allowance_is_not_made(tmp_path):
    contents = sample(PROGRAM, "large_repeated_upload", tmp_path).of("content")
    assert [content.has_hash for content in contents] == [0, 0, 0]


def test_unstable_write_combined_and_device_memory_are_not_read(tmp_path):
    sampled = sample(PROGRAM, "memory_that_must_not_be_read", tmp_path)
    assert len(sampled.of("call", effect=Effect.COPY)) >= 3
    assert not sampled.of("content")
