"""A call reaches the function that it reaches without gpuopt, and is counted once."""

import pytest

from harness import LIBRARY, optimised, run, skip_when_sanitized

versioned = pytest.mark.parametrize("mocks", ["runtime", "hip", "opencl"], indirect=True)
BOTH_PLUGINS = "local:libplugin_1.so local:libplugin_2.so"


def test_every_route_is_counted_once(mocks):
    steps = """
        weak call:default:plain_call call:default:tail_call call:default:default_call
        call:default:CALL call:next:CALL local:libvendor_1.so call:libvendor_1.so:CALL
    """
    assert mocks.compare(steps, "linked_host") == [str(1001 + call) for call in range(7)]
    assert mocks.counted == 7


def resolve(mocks, *functions):
    plugin = "libresolving_plugin.so"
    return mocks.compare(" ".join([f"local:{plugin}", *(f"call:{plugin}:{f}" for f in functions)]))


@pytest.mark.parametrize("mocks", ["driver"], indirect=True)
def test_every_resolver_gives_the_variant_that_was_asked_for(mocks):
    routes = "resolved", "resolved_the_old_way", "resolved_by_a_resolved_resolver"
    lines = resolve(mocks, *routes, "resolved_per_thread", "finds_what_the_driver_lacks")
    assert lines == ["1001", "1001", "1001", "2001", "0"]
    assert mocks.counted == 4


@pytest.mark.parametrize("mocks", ["driver"], indirect=True)
def test_an_unknown_variant_is_passed_on_and_the_gap_is_reported(mocks):
    assert resolve(mocks, "resolved_from_the_future") == ["9001"]
    assert mocks.counted == 0
    assert "a form of cuStreamSynchronize that this release does not know" in mocks.last.stderr


def test_a_library_that_only_a_plugin_can_see_is_reached(mocks):
    steps = """
        local:libplugin_1.so call:libplugin_1.so:tail_call call:libplugin_1.so:plain_call
        call:libplugin_1.so:default_call call:default:CALL
    """
    assert mocks.compare(steps) == ["1001", "1002", "1003", "-1"]
    assert mocks.counted == 3


def test_lookups_start_from_the_callers_position(mocks):
    linked = "threads:default:finds_itself threads:default:next_call"
    assert mocks.compare(linked, "linked_host") == ["8", str(8 * 1000 + 36)]
    assert mocks.compare(f"global:libplugin_2.so {linked}", "linked_host")[0] == "24"
    loaded = f"{BOTH_PLUGINS} threads:libplugin_2.so:finds_itself call:libplugin_2.so:next_call"
    assert mocks.compare(loaded) == ["8", "2001"]


def test_a_stub_that_fetches_its_own_name_from_a_back_end_counts_once(mocks):
    steps = "global:libvendor_stub.so call:libvendor_stub.so:CALL call:default:CALL"
    assert mocks.compare(steps) == ["1001", "1002"]
    assert mocks.counted == 2


def test_a_weak_reference_with_no_library_gets_an_error_status(mocks):
    result = run(optimised(mocks.command("weak")), mocks.scratch)
    assert result.status == 0
    assert int(result.stdout) != 0


@skip_when_sanitized("a sanitizer's dlopen loses the run path")
def test_a_plugins_run_path_still_applies(mocks):
    steps = "local:libplugin_1.so call:libplugin_1.so:opens_sibling"
    assert mocks.compare(steps) == ["1"]


def test_a_constructor_can_call_before_ours_has_run(mocks):
    lines = mocks.compare("error weak", "linked_host", {"CALL_IN_CONSTRUCTOR": 1})
    assert lines[0].startswith("constructor: libmissing.so")
    assert lines[2].startswith("libleft_pending.so")
    assert mocks.counted == 2


def test_plugins_with_their_own_copies_each_reach_their_own(mocks):
    calls = "call:libplugin_2.so:{0} call:libplugin_1.so:{0} "
    steps = calls.format("plain_call") + calls.format("default_call")
    assert mocks.compare(f"{BOTH_PLUGINS} {steps}") == ["2001", "1001", "2002", "1002"]
    assert mocks.counted == 4


@versioned
def test_a_tail_call_or_a_stored_pointer_reaches_the_plugins_own_copy(mocks):
    steps = """
        local:libplugin_1.so call:libplugin_1.so:tail_call
        local:libplugin_2.so call:libplugin_2.so:tail_call call:libplugin_1.so:tail_call
        local:libpointer_plugin.so stored:libpointer_plugin.so:stored_call
    """
    lines = mocks.compare(steps)
    assert lines == ["1001", "2001", "1002", "2002"]
    assert mocks.counted == 4
    off = {"LD_PRELOAD": LIBRARY, "GPUOPT_MODE": "off"}
    switched_off = run(mocks.command(steps), mocks.scratch / "off", off)
    assert (switched_off.stdout.splitlines(), switched_off.stderr) == (lines, "")
    assert list(switched_off.folder.iterdir()) == []


def test_a_global_copy_wins_over_a_later_plugins_own(mocks):
    steps = """
        global:libvendor_2.so local:libplugin_1.so
        call:libplugin_1.so:plain_call call:libplugin_1.so:tail_call
    """
    assert mocks.compare(steps) == ["2001", "2002"]


def test_a_plugin_keeps_its_copy_when_another_becomes_global_later(mocks):
    steps = "local:libplugin_2.so global:libvendor_1.so call:libplugin_2.so:plain_call"
    assert mocks.compare(steps) == ["2001"]


def test_dependencies_share_their_plugins_scope_and_start_in_order(mocks):
    assert mocks.compare("local:libchain_top.so") == [
        line
        for call, link in enumerate(["bottom", "middle", "top"], 2001)
        for line in (f"{link} begins", f"{link} ends with {call}")
    ]


@pytest.mark.parametrize("mocks", ["runtime"], indirect=True)
@pytest.mark.parametrize("host", ["host", "linked_host"])
def test_two_major_versions_of_the_runtime_live_together(mocks, host):
    steps = """
        global:libplugin_12.so local:libplugin_1.so
        call:libplugin_12.so:tail_call call:libplugin_1.so:tail_call
        call:libplugin_12.so:plain_call call:libplugin_1.so:plain_call
    """
    assert mocks.compare(steps, host) == ["12001", "1001", "12002", "1002"]
    assert mocks.counted == 4


def test_libraries_can_be_unloaded_and_others_take_their_place(mocks):
    use = "local:{0} call:{0}:plain_call call:{0}:tail_call call:{0}:CALL close:{0} "
    steps = (use.format("libplugin_1.so") + use.format("libplugin_2.so")) * 4
    assert mocks.compare(steps) == ["1001", "1002", "1003", "2001", "2002", "2003"] * 4
    assert mocks.counted == 24


def test_dladdr_names_the_vendors_file(mocks):
    steps = """
        local:libpointer_plugin.so file:libpointer_plugin.so:CALL
        call:libpointer_plugin.so:file_of_linked_call
    """
    assert mocks.compare(steps) == [f"libvendor_2.so {mocks.call}", "libvendor_2.so", "1"]


@pytest.mark.parametrize("ours_first", [True, False])
def test_another_interposer_still_runs(mocks, ours_first):
    other = mocks.folder / "libother_interposer.so"
    command = mocks.command("call:default:plain_call call:default:CALL", "linked_host")
    bare = run(command, mocks.scratch / "bare", {"LD_PRELOAD": other})
    both = f"{LIBRARY}:{other}" if ours_first else f"{other}:{LIBRARY}"
    result = mocks.preloaded(command, both)
    assert bare.stdout.count("the other interposer ran") == 2
    assert result.behaviour == bare.behaviour
    assert result.calls[mocks.call] == 2


@skip_when_sanitized("the sanitizer cannot start under that hook")
def test_another_hook_on_dlsym_still_runs(mocks):
    other = {"LD_PRELOAD": mocks.folder / "libother_dlsym.so"}
    steps = "local:libvendor_1.so call:libvendor_1.so:CALL"
    assert mocks.compare(steps, env=other) == ["the other interposer ran", "1001"]
    assert mocks.counted == 1


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
@skip_when_sanitized("the program must bring the only sanitizer")
def test_a_program_built_with_a_sanitizer_runs(mocks, sanitizer):
    steps = f"{BOTH_PLUGINS} call:libplugin_2.so:plain_call threads:libplugin_1.so:CALL"
    lines = mocks.compare(steps, f"{sanitizer}_sanitized_host", {"LD_LIBRARY_PATH": mocks.folder})
    assert lines == ["2001", str(8 * 1000 + 36)]
    assert mocks.counted == 9


def test_gpuopt_run_inside_gpuopt_run_counts_once(mocks):
    result = run(optimised(optimised(mocks.command("weak", "linked_host"))), mocks.scratch)
    assert result.behaviour == (0, "1001\n")
    assert result.calls[mocks.call] == 1
