"""A GoogleTest program, test by test: each has its own gate and result, and no fault is green."""

import json
import random
import signal
from xml.etree import ElementTree

import pytest
from support.evidence import driver_dies
from support.programs import DATA, wait_until
from support.suites import compile_program, run_suite, started_suite, write_manifest

FIRST, FP32, BF16, LAST = PLAIN = ["it/Copy.First", "it/Gemm.Fp32", "it/Gemm.Bf16", "it/Sum.Last"]
NO_KINDS = "--gtest_filter=-Kinds*"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    source = DATA / "harness" / "gtest_program.cc"
    return compile_program(tmp_path_factory.mktemp("gtest"), source, "-lgtest")


@pytest.fixture
def host(fake_machine):
    return fake_machine("v100")


def case(program, *flags, env=None, **keys):
    command = [program, *(flags or [NO_KINDS])]
    return {"it": {"command": command, "harness": "gtest", "env": env, **keys}}


def statuses(report):
    return " ".join(report.statuses[name] for name in PLAIN)


def processes(host):
    return len((host.folder / "processes").read_text().split())


def write_rules(host, rules):
    rules = [{"match": match, "requires": requires} for match, requires in rules.items()]
    (host.folder / ".gpucap.json").write_text(json.dumps({"rules": rules}))


def test_each_test_has_its_own_result_time_and_output(host, program):
    report = run_suite(host, case(program, env={"FP32": "fail", "BF16": "nap"}), status=1)
    assert list(report.cases) == PLAIN
    assert statuses(report) == "passed failed passed passed"
    assert report.output(FIRST) == "output of First, with no end of line\n"
    assert "FP32 went wrong" in report.output(FP32)
    assert report[FP32]["reason"].startswith(f"failed at {DATA}/harness/gtest_program.cc:")
    assert report[FP32]["cause"] == "harness"
    assert report[BF16]["seconds"] >= 0.39
    assert report.output(BF16) == ""
    assert processes(host) == 1


def test_rules_gate_single_tests_and_equal_gates_share_a_process(host, program):
    write_rules(host, {"*.Bf16": "matmul.bf16", "it/Gemm.Fp32": "dp4a"})
    report = run_suite(host, case(program, env={"BF16": "crash"}), status=0)
    assert statuses(report) == "passed passed skipped passed"
    assert [len(report[name]["gpus"]) for name in PLAIN] == [0, 1, 0, 0]
    assert processes(host) == 2


def test_plan_shows_the_tests_and_warns_only_of_rules_that_match_none(host, program):
    write_rules(host, {"*.Bf16": "matmul.bf16", "it": "dp4a", "*.Typo": "dp4a"})
    manifest = write_manifest(host.folder, case(program))
    done = host("plan", manifest, "--profile", "v100", "--json", status=1)
    plan = json.loads(done.stdout)
    assert [row["name"] for row in plan["cases"]] == PLAIN
    assert plan["cases"][0]["requires"] == "dp4a"
    assert plan["nowhere"] == [BF16]
    assert done.stderr.count("matches no test") == 1
    assert "*.Typo" in done.stderr


@pytest.mark.parametrize(
    ("action", "status", "reason"),
    [
        ("crash", "failed", "killed by signal 6"),
        ("hang", "failed", "timed out after 2 s"),
        ("exit 0", "failed", "exited with status 0 before the test ended"),
        ("exit 3", "failed", "exit status 3"),
        ("exit 77", "skipped", "exit status 77"),
        ("skip", "skipped", "skipped itself: FP32 is waived"),
    ],
)
def test_an_ending_is_pinned_on_its_test_and_the_rest_run(host, program, action, status, reason):
    report = run_suite(host, case(program, env={"FP32": action}), "--timeout", 2)
    assert statuses(report) == f"passed {status} passed passed"
    assert reason in report[FP32]["reason"]


def test_the_time_out_is_for_each_test(host, program):
    naps = dict.fromkeys(["FIRST", "FP32", "BF16", "LAST"], "nap")
    run_suite(host, case(program, env=naps), "--timeout", 1.5, status=0)


def test_a_program_whose_tests_all_skip_does_not_pass(host, program):
    run_suite(host, case(program, "--gtest_filter=Sum.*", env={"LAST": "skip"}), status=77)


@pytest.mark.parametrize(
    ("place", "action", "expected", "reason"),
    [
        ("ENVIRONMENT_UP", "fail", "failed failed failed failed", "the set-up failed at"),
        ("ENVIRONMENT_UP", "fatal", "failed failed failed failed", "the set-up failed at"),
        ("ENVIRONMENT_UP", "crash", "failed failed failed failed", "before the test began"),
        ("ENVIRONMENT_UP", "exit 0", "error error error error", "never reported this test"),
        ("ENVIRONMENT_UP", "skip", "skipped skipped skipped skipped", "is waived"),
        ("ENVIRONMENT_UP", "exit 77", "skipped skipped skipped skipped", "exit status 77"),
        ("SUITE_UP", "fail", "passed failed failed passed", "the set-up failed at"),
        ("SUITE_UP", "throw", "passed failed failed passed", "the set-up failed at unknown file"),
        ("SUITE_UP", "crash", "passed failed failed passed", "before the test began"),
        ("SUITE_DOWN", "fail", "passed passed error passed", "after it, the program failed at"),
        ("SUITE_DOWN", "crash", "passed passed error passed", "killed by signal 6"),
        ("ENVIRONMENT_DOWN", "fail", "passed passed passed error", "the program failed at"),
        ("END", "exit 23", "passed passed passed error", "exited with status 23"),
        ("END", "exit 77", "passed passed passed error", "exited with status 77"),
    ],
)
def test_what_happens_outside_the_tests_counts(host, program, place, action, expected, reason):
    report = run_suite(host, case(program, env={place: action}), "--retries", 1)
    assert statuses(report) == expected
    for name in PLAIN:
        if report.statuses[name] != "passed":
            assert reason in report[name]["reason"]
            assert ("went wrong" in report.output(name)) == (action in ("fail", "fatal", "throw"))


@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_faults_is_red_and_gives_each_test_a_result(host, program, seed):
    chance = random.Random(seed)
    places = ["FIRST", "FP32", "BF16", "LAST"]
    places += ["ENVIRONMENT_UP", "SUITE_UP", "SUITE_DOWN", "ENVIRONMENT_DOWN"]
    faults = ["fail", "fatal", "throw", "crash", "exit 3", "lose context"]
    env = {place: chance.choice(["", "flood"]) for place in places}
    env |= {place: chance.choice(faults) for place in chance.sample(places, chance.randint(1, 3))}
    report = run_suite(host, case(program, env=env), "--retries", seed % 2)
    assert report.document["exit_status"] in (1, 99), env
    assert set(report.statuses.values()) <= {"passed", "failed", "error"}, env


def test_the_limit_on_output_is_for_each_test(host, program):
    cases = case(program, env={"FP32": "flood", "BF16": "fail"})
    report = run_suite(host, cases, "--output-limit", 1024, status=1)
    assert statuses(report) == "passed passed failed passed"
    assert "bytes left out" in report.output(FP32)
    assert len(report.output(FP32)) < 5000
    assert "BF16 went wrong" in report.output(BF16)


def test_every_kind_of_test_is_found_and_run(host, program):
    report = run_suite(host, case(program, "--gtest_filter=Kinds*"), status=1)
    assert report.statuses == {
        "it/KindsDeathTest.Dies": "passed",
        "it/Kinds.DISABLED_Off": "skipped",
        "it/Kinds.Imitates": "failed",
        "it/KindsByType/0.IsSmall": "passed",
        "it/KindsByType/1.IsSmall": "failed",
        "it/Kinds/KindsByValue.IsShort/0": "passed",
        "it/Kinds/KindsByValue.IsShort/1": "failed",
        "it/KindsOdd.a-b:c *<é> $(x) 'q'": "passed",
        "it/Kinds with spaces.like prose": "passed",
    }
    cases = case(program, "--gtest_filter=*Off", "--gtest_also_run_disabled_tests")
    assert run_suite(host, cases, status=0).statuses == {"it/Kinds.DISABLED_Off": "passed"}


@pytest.mark.parametrize("greeting", ["", "Starting the tests: ", "Loading...\n  done\n"])
def test_what_the_program_says_is_not_part_of_its_list(host, program, greeting):
    assert list(run_suite(host, case(program, env={"GREETING": greeting}), status=0).cases) == PLAIN


def test_names_that_fill_more_than_one_argument_take_more_processes(host, program):
    report = run_suite(host, case(program, "--gtest_filter=Many.*", env={"MANY": "1500"}), status=0)
    assert report.document["summary"]["passed"] == 1500
    assert processes(host) == 2


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        (["--gtest_brief=1", "--gtest_color=yes", "--gtest_print_time=0"], {}),
        (["--gtest_fail_fast", "--gtest_shuffle", "--gtest_repeat=1"], {}),
        ([], {"GTEST_BRIEF": "1", "GTEST_COLOR": "yes", "GTEST_FAIL_FAST": "1"}),
        ([], {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": "1"}),
    ],
)
def test_the_users_settings_change_no_result(host, program, flags, env):
    env = {"GTEST_FILTER": "-Kinds*", "FIRST": "fail", **env}
    cases = {"it": {"command": [program, *flags], "harness": "gtest"}}
    assert statuses(run_suite(host, cases, env=env, status=1)) == "failed passed passed passed"


def test_a_failure_in_a_repetition_counts(host, program):
    env = {"FP32": "sh mkdir once || kill -ABRT $PPID"}
    report = run_suite(host, case(program, NO_KINDS, "--gtest_repeat=2", env=env), status=99)
    assert statuses(report) == "passed passed passed error"


def test_a_cases_own_shard_is_kept(host, program):
    env = {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": "1"}
    assert list(run_suite(host, case(program, env=env), status=0).cases) == [FP32, LAST]


@pytest.mark.parametrize("line", ["cd . && {} {}\n", '{} {} "$@" | cat'])
def test_a_shell_line_gets_the_flags(host, program, line):
    cases = {"it": {"command": line.format(program, f"'{NO_KINDS}'"), "harness": "gtest"}}
    assert list(run_suite(host, cases, status=0).cases) == PLAIN


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["./missing"], "No such file"),
        (["true"], "it lists none"),
        (["sh", "-c", "printf 'A.\\n  b\\nno library\\n'; exit 1"], "exit status 1: no library"),
        (["sh", "-c", "kill -SEGV $$"], "signal 11"),
        (["sh", "-c", "sleep 60"], "timed out"),
    ],
)
def test_a_program_that_cannot_list_is_an_error(host, command, reason):
    timeout = 0.2 if reason == "timed out" else 60
    cases = {"it": {"command": command, "harness": "gtest", "timeout": timeout}, "other": "true"}
    report = run_suite(host, cases, status=99)
    assert report.statuses == {"it": "error", "other": "passed"}
    assert reason in report["it"]["reason"]


def test_an_unlisted_program_is_left_out_only_where_none_of_its_tests_could_run(host):
    broken = {"command": ["false"], "harness": "gtest"}
    cases = {"it": broken, "other": "true"}
    for pattern, status in (("*r", 99), ("it/A.b", 99), ("other", 0), ("o*", 0)):
        run_suite(host, cases, "--filter", pattern, status=status)
    host("plan", write_manifest(host.folder, cases), "--profile", "v100", status=99)
    run_suite(host, {"it": {**broken, "requires": "wgmma"}}, "--audit", status=77)
    run_suite(host, {"it": {**broken, "command": "exit 77 #"}}, status=77)


def test_filters_choose_tests_or_their_program(host, program):
    cases = {**case(program), "other": "false"}
    assert list(run_suite(host, cases, "-f", "it/Gemm.*", "-x", "*Bf16", status=0).cases) == [FP32]
    assert list(run_suite(host, cases, "-f", "it", status=0).cases) == PLAIN


def test_a_programs_tests_are_spread_over_lanes(host, fake_machine, program):
    write_rules(host, {"*.Bf16": "matmul.bf16"})
    manifest, plan = write_manifest(host.folder, case(program)), host.folder / "plan.json"
    host("plan", manifest, "--profile", "v100", "--profile", "h100", "--assign", plan, status=0)
    reports = [host.folder / f"{lane}.json" for lane in ("v100", "h100")]
    for report in reports:
        lane = ["--assigned", plan, "--lane", report.stem, "--json-file", report]
        fake_machine(report.stem)("run", manifest, *lane, status=0)
    merged = host.json("merge", "--assigned", plan, *reports, status=0)
    assert {row["name"]: row["status"] for row in merged["cases"]} == dict.fromkeys(PLAIN, "passed")


def test_a_test_may_not_have_the_name_of_a_case(host, program):
    manifest = write_manifest(host.folder, {**case(program), LAST: "true"})
    assert f"two cases or tests are named '{LAST}'" in host("run", manifest, status=2).stderr


def test_only_the_failed_tests_are_tried_again(host, program):
    env = {"FP32": "fail at first", "BF16": "crash"}
    report = run_suite(host, case(program, env=env), "--retries", 2, status=1)
    assert statuses(report) == "passed flaky failed passed"
    assert [len(report[name]["attempts"]) for name in PLAIN] == [1, 2, 3, 1]


def test_fail_fast_stops_the_program(host, program):
    report = run_suite(host, case(program, env={"FP32": "fail"}), "--fail-fast", status=1)
    assert statuses(report) == "passed failed not_run not_run"


@pytest.mark.parametrize(("first", "last"), [("lose context", "fail"), ("fail", "skip")])
def test_what_an_earlier_failure_may_have_caused_is_tried_anew(host, program, first, last):
    report = run_suite(host, case(program, env={"FIRST": first, "LAST_AFTER_FAILURE": last}))
    assert statuses(report) == "failed passed passed passed"
    assert processes(host) == 2


def test_isolate_gives_each_test_a_process(host, program):
    run_suite(host, case(program), "--isolate", status=0)
    assert processes(host) == len(PLAIN)


def test_xfail_and_audit_are_for_each_test(host, program):
    report = run_suite(host, case(program, env={"FP32": "fail"}, xfail=True), status=1)
    assert statuses(report) == "failed xfailed failed failed"
    cases = case(program, env={"FP32": "fail"}, requires="wgmma")
    report = run_suite(host, cases, "--audit", status=77)
    assert [report[name]["stale"] for name in PLAIN] == [True, False, True, True]


@pytest.mark.parametrize(
    ("place", "action"),
    [
        ("ENVIRONMENT_UP", "fail"),
        ("ENVIRONMENT_UP", "fatal"),
        ("ENVIRONMENT_UP", "crash"),
        ("SUITE_UP", "fail"),
        ("SUITE_UP", "exit 1"),
        ("SUITE_DOWN", "fail"),
        ("SUITE_DOWN", "crash"),
        ("SUITE_DOWN", "exit 0"),
        ("SUITE_DOWN", "exit 1"),
        ("SUITE_DOWN", "require dp4b"),
        ("ENVIRONMENT_DOWN", "fail"),
        ("ENVIRONMENT_DOWN", "exit 1"),
        ("END", "crash"),
        ("END", "exit 23"),
    ],
)
def test_xfail_does_not_cover_a_failure_outside_the_test(host, program, place, action):
    cases = case(program, "--gtest_filter=*Fp32", env={"FP32": "fail"}, xfail=True)
    assert run_suite(host, cases, status=0).statuses == {FP32: "xfailed"}
    cases["it"]["env"][place] = action
    assert run_suite(host, cases, status=1).statuses == {FP32: "failed"}


@pytest.mark.parametrize("xfail", [False, True])
@pytest.mark.parametrize(("gate", "reason"), [("dp4b", "unknown name"), ("dp4a", "is broken")])
def test_an_error_of_a_gate_in_the_source_stays_one(fake_machine, program, xfail, gate, reason):
    host = fake_machine("v100")
    host.fault(kind="wrong", feature="dp4a")
    cases = case(program, "--gtest_filter=*Fp32", env={"FP32": f"require {gate}"}, xfail=xfail)
    assert reason in run_suite(host, cases, "--retries", 1, status=99)[FP32]["reason"]


@pytest.mark.parametrize(("place", "action"), [("END", "exit 23"), ("ENVIRONMENT_DOWN", "exit 1")])
def test_a_flaky_test_does_not_explain_a_bad_ending(host, program, place, action):
    cases = case(program, env={"FIRST": "fail at first", place: action})
    report = run_suite(host, cases, "--retries", 1, status=99)
    assert "after it, the program exited" in report[LAST]["reason"]


@pytest.mark.parametrize(
    ("env", "last"),
    [
        ({"LAST": "fail at first"}, "failed"),
        ({"FP32": "fail at first", "LAST": "skip"}, "error"),
    ],
)
def test_a_leak_is_not_lost_by_running_the_last_test_again(host, program, env, last):
    report = run_suite(host, case(program, env={"FIRST": "leak", **env}), "--retries", 1)
    assert report.statuses[LAST] == last
    assert "exited with status 23" in report[LAST]["reason"]


def test_a_pipe_does_not_hide_a_crash_between_tests(host, program):
    line = f"{program} '{NO_KINDS}' \"$@\" | cat"
    cases = {"it": {"command": line, "harness": "gtest", "env": {"SUITE_DOWN": "crash"}}}
    report = run_suite(host, cases, status=99)
    assert statuses(report) == "passed passed error passed"
    assert "before its summary" in report[BF16]["reason"]


def test_a_bad_ending_is_not_pinned_on_a_disabled_test(host, program):
    cases = case(program, "--gtest_filter=*Off:*Last", env={"END": "exit 1"})
    report = run_suite(host, cases, status=99)
    assert report.statuses == {LAST: "error", "it/Kinds.DISABLED_Off": "skipped"}


def test_a_misspelt_flag_is_explained(host, program):
    report = run_suite(host, case(program, "--gtest_fliter=*"), status=99)
    assert "unknown --gtest_ flag" in report["it"]["reason"]


def test_a_skip_is_an_error_if_the_gpu_was_lost(host, program):
    dies = driver_dies(host)
    cases = case(program, env={"FP32": f"sh {dies}; false"}, requires="gpu")
    report = run_suite(host, cases, status=99)
    assert (report[FP32]["status"], report[FP32]["cause"]) == ("error", "lost")


def test_a_signal_interrupts_the_running_test_and_leaves_the_rest(host, program):
    cases = case(program, env={"FP32": "sh touch started; sleep 60"})
    with started_suite(host, cases, "--junit", "report.xml") as runner:
        wait_until((host.folder / "started").exists, "the test")
        runner.send_signal(signal.SIGTERM)
        runner.communicate(timeout=60)
    tests = ElementTree.parse(host.folder / "report.xml").findall(".//testcase")
    assert [test.get("name") for test in tests] == PLAIN
    assert [test[0].tag for test in tests] == ["system-out", "error", "skipped", "skipped"]
