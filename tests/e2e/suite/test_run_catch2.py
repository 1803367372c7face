"""A Catch2 program, test by test. What it shares with GoogleTest is in test_run_gtest.py."""

import json

import pytest
from support.programs import DATA
from support.suites import compile_program, run_suite

FIRST, MIDDLE, LAST = PLAIN = ["it/first", "it/middle", "it/last bf16"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = DATA / "harness" / "catch2_program.cc"
    return compile_program(tmp_path_factory.mktemp("catch2"), source, "-lCatch2WithMain")


def case(program, *words, **env):
    return {"it": {"command": [program, *words], "harness": "catch2", "env": env}}


def test_every_visible_test_runs_in_one_process(fake_machine, program):
    host = fake_machine("v100")
    report = run_suite(host, case(program), status=0)
    assert list(report.cases) == [
        *PLAIN,
        'it/-odd, "name" [x] <é> & a\\b ~*',
        "it/#hash",
        "it/exclude:this",
        "it/a name that is too long for one line of the list, where it would be wrapped in two",
        "it/may fail",
    ]
    assert set(report.statuses.values()) == {"passed"}
    assert "through printf" in report.output(FIRST)
    assert "through cout: 1 < 2" in report.output(FIRST)
    assert len(set((host.folder / "processes").read_text().split())) == 1


@pytest.mark.parametrize(
    ("action", "status", "reason", "output"),
    [
        ("fail", "failed", "failed at", "3 < 3"),
        ("gate", "skipped", "matmul.bf16", ""),
        ("fail thrice", "failed", "failed at", ""),
        ("typo", "error", "unknown name 'matmul.bf61'", ""),
        ("crash", "failed", "killed by signal 6", ""),
        ("hang", "failed", "timed out", ""),
        ("vanish", "failed", "before the test ended", ""),
    ],
)
def test_an_ending_is_pinned_on_its_test(fake_machine, program, action, status, reason, output):
    cases = case(program, "[a],[b]", MIDDLE=action)
    report = run_suite(fake_machine("v100"), cases, "--timeout", 2 if action == "hang" else 60)
    assert report.statuses == {FIRST: "passed", MIDDLE: status, LAST: "passed"}
    assert reason in report[MIDDLE]["reason"]
    assert output in report.output(MIDDLE)
    assert "</" not in report.output(MIDDLE)


@pytest.mark.parametrize(
    ("action", "status"),
    [
        ("fail thrice", "xfailed"),
        ("crash", "xfailed"),
        ("typo", "error"),
        ("fail and leak", "failed"),
    ],
)
def test_xfail_covers_only_the_tests_own_failure(fake_machine, program, action, status):
    # The second command keeps the shell alive, so that a crash arrives as an exit status.
    for command in ([program, "middle"], f'{program} middle "$@"; exit'):
        cases = case(program, MIDDLE=action)
        cases["it"] |= {"command": command, "xfail": True}
        assert run_suite(fake_machine("v100"), cases).statuses == {MIDDLE: status}


def test_a_test_that_should_fail_and_passes_explains_the_exit_status(fake_machine, program):
    cases = case(program, "[a],should fail", MIDDLE="fail")
    report = run_suite(fake_machine("v100"), cases, status=1)
    assert report["it/should fail"]["reason"] == "failed"


def test_a_tag_that_allows_failure_does_not_hide_a_typo(fake_machine, program):
    cases = case(program, "may fail", MAY_FAIL_GATE="dp4b")
    assert "dp4b" in run_suite(fake_machine("v100"), cases, status=99)["it/may fail"]["reason"]


def test_a_gated_test_does_not_run_though_the_users_spec_names_it(fake_machine, program):
    host = fake_machine("v100")
    rules = [{"match": "it/middle", "requires": "matmul.bf16"}]
    (host.folder / ".gpucap.json").write_text(json.dumps({"rules": rules}))
    report = run_suite(host, case(program, "[a],[b]", MIDDLE="crash"), status=0)
    assert report.statuses == {FIRST: "passed", MIDDLE: "skipped", LAST: "passed"}


def test_a_program_whose_tests_all_skip_or_that_has_none_does_not_pass(fake_machine, program):
    run_suite(fake_machine("v100"), case(program, "middle", MIDDLE="gate"), status=77)
    run_suite(fake_machine("v100"), case(program, "no such test"), status=99)


def test_the_list_and_the_skip_of_catch2_3_are_understood(fake_machine):
    """Replays what the program printed for "[a],[b]" with MIDDLE=gate, built with Catch2 3.16."""
    line = 'case "$@" in *--list-tests*) cat catch3_list.txt ;; *) cat catch3_run.txt ;; esac'
    cases = {"it": {"command": line, "harness": "catch2", "cwd": str(DATA / "harness")}}
    report = run_suite(fake_machine(), cases, status=0)
    assert report.statuses == {FIRST: "passed", MIDDLE: "skipped", LAST: "passed"}
    assert report[MIDDLE]["reason"].startswith("skipped itself: needs matmul.bf16")


@pytest.mark.parametrize("options", ["--order rand", "-d yes -a", "--durations=no --abort"])
def test_the_users_options_are_not_given_twice(gpucap, program, options):
    cases = case(program, "[a]", *options.split())
    cases["shell"] = {"command": f"{program} first {options}", "harness": "catch2"}
    report = run_suite(gpucap, cases, "--fail-fast", status=0)
    assert set(report.cases) == {FIRST, MIDDLE, "shell/first"}


def test_a_wrong_option_is_named(gpucap, program):
    assert "--tpyo" in run_suite(gpucap, case(program, "--tpyo"), status=99)["it"]["reason"]


@pytest.mark.parametrize("shard", ["--shard-count 2 --shard-index 1", "--shard-count=2"])
def test_a_shard_of_catch2_3_is_not_divided_again(gpucap, shard):
    replay = """case "$*" in
        *--shard*--list-tests*) cat catch3_list.txt ;;
        "--reporter xml"*) cat catch3_run.txt ;;
    esac"""
    command = ["sh", "-c", replay, "sh", *shard.split()]
    cases = {"it": {"command": command, "harness": "catch2", "cwd": str(DATA / "harness")}}
    assert list(run_suite(gpucap, cases, status=0).cases) == PLAIN
