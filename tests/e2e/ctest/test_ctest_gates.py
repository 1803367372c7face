"""What gpucap adds to a CTest project: gates, GPUs, and errors for what it cannot honour."""

import json

import pytest
from support.ctest_projects import ADAPTER, MODULE, configure, shell_test, under_ctest, under_gpucap
from support.evidence import driver_dies
from support.programs import GPUCAP
from support.suites import SHOW_MASK, after, is_alive, meeting, pid_from


def write_project(folder, rules=None, **keys):
    folder.mkdir(exist_ok=True)
    rules = [{"match": match, "requires": gate} for match, gate in (rules or {}).items()]
    (folder / ".gpucap.json").write_text(json.dumps({"rules": rules, **keys}))


def test_rules_and_gpucap_add_test_both_gate(fake_machine):
    machine = fake_machine("v100", "a100")
    write_project(machine.folder, {"*bf16": "bf16", "*fp8": "fp8"}, aliases={"hopper": "wgmma"})
    configure(
        machine,
        MODULE,
        shell_test("ruled_bf16", SHOW_MASK),
        shell_test("ruled_fp8", "false", WILL_FAIL="ON"),
        shell_test("free", SHOW_MASK),
        """
        gpucap_add_test(NAME own_bf16 REQUIRES dp4a COMMAND printenv CUDA_VISIBLE_DEVICES)
        gpucap_add_test(NAME own_fp8 REQUIRES dp4a COMMAND false)
        gpucap_add_test(NAME aliased REQUIRES hopper COMMAND false)
        """,
    )
    report = under_gpucap(machine, status=0)
    skipped = {name for name, case in report.cases.items() if case["cause"] == "requirement"}
    assert skipped == {"ruled_fp8", "own_fp8", "aliased"}
    a100 = machine.json("show")["gpus"][1]["uuid"]
    assert report.output("ruled_bf16") == report.output("own_bf16").strip() == a100
    assert report.output("free") == "unset"
    plan = machine.json("plan", "--ctest", "build", "--profile", "a100", status=1)
    assert set(plan["nowhere"]) == skipped


def test_gated_tests_end_as_under_ctest(fake_machine):
    machine = fake_machine("v100")
    (machine.folder / "here").symlink_to("/bin/true")
    project = f"""
        foreach(status 0 1 2 77 99 127)
          foreach(kind plain inverted own)
            gpucap_add_test(NAME ${{kind}}${{status}} REQUIRES gpu COMMAND sh -c "exit ${{status}}")
          endforeach()
          set_tests_properties(inverted${{status}} PROPERTIES WILL_FAIL ON)
          set_tests_properties(own${{status}} PROPERTIES SKIP_RETURN_CODE 2)
        endforeach()
        gpucap_add_test(NAME relative REQUIRES gpu COMMAND ./here WORKING_DIRECTORY ..)
        add_executable(foreign IMPORTED)
        set_target_properties(foreign PROPERTIES
          IMPORTED_LOCATION /bin/false CROSSCOMPILING_EMULATOR "env;true")
        gpucap_add_test(NAME emulated REQUIRES gpu COMMAND foreign)
        # This is the command that the first release of gpucap_add_test wrote.
        foreach(gate dp4a bf16)
          add_test(NAME old_${{gate}}
            COMMAND /bin/sh {ADAPTER}/gpucap-ctest.sh {GPUCAP} ${{gate}} true)
          set_tests_properties(old_${{gate}} PROPERTIES SKIP_RETURN_CODE 77)
        endforeach()
    """
    configure(machine, MODULE, project)
    report = under_gpucap(machine, status=1)
    assert report.statuses == under_ctest(machine)
    assert list(report.statuses.values())[-4:] == ["passed"] * 3 + ["skipped"]
    assert report["old_bf16"]["cause"] == "requirement"


@pytest.mark.parametrize(("gate", "status"), [("bf16", "skipped"), ("dp4a", "error")])
def test_a_set_up_that_its_gate_stops_also_stops_its_dependants(fake_machine, gate, status):
    machine = fake_machine("v100", faults=[{"kind": "wrong", "feature": "dp4a"}])
    write_project(machine.folder, {"first": gate})
    build = configure(
        machine,
        shell_test("first", "touch ran", FIXTURES_SETUP="a"),
        shell_test("second", "touch ran", FIXTURES_REQUIRED="a", FIXTURES_SETUP="b"),
        shell_test("third", "touch ran", FIXTURES_REQUIRED="b"),
        shell_test("tidy", "true", FIXTURES_CLEANUP="a"),
        shell_test("after", "true", DEPENDS="third"),
    )
    report = under_gpucap(machine)
    assert list(report.statuses.values()) == [status] * 3 + ["passed"] * 2
    assert report["third"]["reason"].startswith("its set-up 'first' cannot run: ")
    assert not (build / "ran").exists()
    decisions = [case["decisions"][0] for case in machine.json("plan", "--ctest", build)["cases"]]
    assert [each["decision"] == "run" for each in decisions] == [False] * 3 + [True] * 2


def test_an_audit_runs_gated_tests_and_not_disabled_ones(gpucap):
    write_project(gpucap.folder, {"gated": "bf16"})
    tests = [shell_test("gated", "true"), shell_test("off", "touch ran", DISABLED="ON")]
    build = configure(gpucap, *tests)
    report = under_gpucap(gpucap, "--audit", "--profile", "v100", status=77)
    assert [case["stale"] for case in report.cases.values()] == [True, False]
    assert not (build / "ran").exists()


def test_a_rule_for_a_disabled_test_is_not_taken_for_a_typo(gpucap):
    write_project(gpucap.folder, {"off": "bf16", "of": "bf16"})
    configure(gpucap, shell_test("on", "true"), shell_test("off", "true", DISABLED="ON"))
    [warning] = gpucap("run", "--ctest", "build", status=0).stderr.splitlines()
    assert "rule 2, 'of', matches no test" in warning


def test_a_plan_shows_a_disabled_test_as_skipped_and_does_not_miss_it(gpucap):
    configure(gpucap, shell_test("on", "true"), shell_test("off", "true", DISABLED="ON"))
    plan = gpucap.json("plan", "--ctest", "build", "--profile", "v100", status=0)
    assert [case["decisions"][0]["decision"] for case in plan["cases"]] == ["run", "skip"]
    assert plan["nowhere"] == []


def test_a_build_without_tests_is_refused(gpucap):
    configure(gpucap)
    assert "lists no test" in gpucap("run", "--ctest", "build", status=2).stderr


def test_a_build_given_as_a_manifest_gets_a_hint(gpucap):
    configure(gpucap, shell_test("on", "true"))
    assert "--ctest build" in gpucap("run", "build", status=2).stderr


def test_a_lost_gpu_is_not_the_failure_that_will_fail_expects(fake_machine):
    machine = fake_machine("v100")
    write_project(machine.folder, {"it": "gpu"})
    configure(machine, shell_test("it", f"{driver_dies(machine)}; false", WILL_FAIL="ON"))
    case = under_gpucap(machine, status=99)["it"]
    assert (case["status"], case["cause"]) == ("error", "lost")


def test_a_tests_own_variables_count_in_its_decision(fake_machine):
    machine = fake_machine("a100")
    write_project(machine.folder, {"*": "matmul.tf32"})
    configure(
        machine,
        MODULE,
        shell_test("plain", "true"),
        shell_test("set", "true", ENVIRONMENT="NVIDIA_TF32_OVERRIDE=0"),
        shell_test("modified", "true", ENVIRONMENT_MODIFICATION="NVIDIA_TF32_OVERRIDE=set:0"),
        "gpucap_add_test(NAME wrapped REQUIRES gpu COMMAND env NVIDIA_TF32_OVERRIDE=0 true)",
        "add_test(NAME by_cmake COMMAND ${CMAKE_COMMAND} -E env NVIDIA_TF32_OVERRIDE=0 true)",
    )
    assert list(under_gpucap(machine, status=0).statuses.values()) == ["passed"] + ["skipped"] * 4


def test_a_build_outside_its_sources_has_their_project_file(gpucap):
    write_project(gpucap.folder / "source", {"it": "bf16"})
    configure(gpucap, MODULE, "gpucap_add_test(NAME it REQUIRES gpu COMMAND true)", source="source")
    assert under_gpucap(gpucap, "--profile", "v100", status=77).statuses == {"it": "skipped"}
    write_project(gpucap.folder / "build")
    assert "source/.gpucap.json, but" in gpucap("run", "--ctest", "build", status=2).stderr


def test_a_test_that_waits_holds_up_no_other(gpucap):
    configure(
        gpucap,
        shell_test("holder", meeting("holder", "free"), RESOURCE_LOCK="it"),
        shell_test("locked", "true", RESOURCE_LOCK="it"),
        shell_test("later", "true", DEPENDS="holder"),
        shell_test("serial", "true", RUN_SERIAL="ON"),
        shell_test("free", meeting("free", "holder")),
    )
    assert len(under_gpucap(gpucap, "-j", 2, "--timeout", 30, status=0).cases) == 5


def test_tests_that_waited_for_a_gpu_keep_within_the_jobs(fake_machine):
    machine = fake_machine("v100", "v100")
    write_project(machine.folder, {"both": "gpus >= 2", "wide": "gpu", "narrow": "gpu"})
    configure(
        machine,
        shell_test("both", "true"),
        shell_test("wide", "sleep 0.3; touch over", PROCESSORS=2),
        shell_test("narrow", "test -e over"),
        shell_test("free", after("over")),
    )
    under_gpucap(machine, "-j", 3, "--timeout", 30, status=0)


def test_what_a_test_leaves_running_ends_with_the_run(gpucap):
    build = configure(gpucap, shell_test("it", "setsid sleep 60 >/dev/null 2>&1 & echo $! > pid"))
    under_gpucap(gpucap, status=0)
    assert not is_alive(pid_from(build / "pid"))


def test_reasons_name_the_property(gpucap):
    configure(
        gpucap,
        shell_test("nan", "echo nan", FAIL_REGULAR_EXPRESSION="inf;nan", FIXTURES_SETUP="it"),
        shell_test("inverted", "true", WILL_FAIL="ON"),
        shell_test("off", "true", DISABLED="ON"),
        shell_test("blocked", "true", FIXTURES_REQUIRED="it"),
        shell_test("flood", "yes $(seq 999) | head -c 129M", FAIL_REGULAR_EXPRESSION="y"),
    )
    cases = under_gpucap(gpucap, status=1).cases.values()
    assert [(case["cause"], case["reason"]) for case in cases] == [
        ("output", "its output matches FAIL_REGULAR_EXPRESSION 'nan'"),
        ("exit", "exit status 0, but it has WILL_FAIL"),
        ("disabled", "it is DISABLED"),
        ("fixture", "not run: its set-up 'nan' failed"),
        ("output", "its output is too long to match patterns against: over 128 MiB"),
    ]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PROCESSOR_AFFINITY", "ON"),
        ("RESOURCE_GROUPS", "gpus:1"),
        ("ENVIRONMENT", "CUDA_VISIBLE_DEVICES=0"),
    ],
)
def test_a_property_that_is_not_honoured_is_refused_by_name(gpucap, name, value):
    write_project(gpucap.folder, {"odd": "gpu"})
    tests = [shell_test("usual", "touch ran"), shell_test("odd", "true", **{name: value})]
    (gpucap.folder / "gpus.json").write_text('{"version": {"major": 1, "minor": 0}, "local": []}')
    resources = f"-DCTEST_RESOURCE_SPEC_FILE={gpucap.folder}/gpus.json"
    build = configure(gpucap, *tests, options=[resources])
    for command in ("run", "plan"):
        message = gpucap(command, "--ctest", build, status=2).stderr
        assert name in message
        assert "test 'odd'" in message
    assert not (build / "ran").exists()
    assert under_gpucap(gpucap, "-x", "odd", status=0).statuses == {"usual": "passed"}


@pytest.mark.parametrize(
    ("code", "options", "status", "words"),
    [
        (shell_test("it", "true", DEPENDS="it"), [], 2, "'it' waits for itself"),
        ("gpucap_add_test(NAME it REQUIRES dp5a COMMAND true)", [], 2, "test 'it'"),
        (shell_test("it", "true"), ["-GNinja Multi-Config"], 2, "--ctest-config"),
        ("set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES /absent)", [], 99, "/absent"),
        (
            'file(WRITE build/CTestCustom.cmake "set(CTEST_CUSTOM_PRE_TEST ./prepare)")',
            [],
            2,
            "CTEST_CUSTOM_PRE_TEST",
        ),
        (
            'file(WRITE build/CTestCustom.ctest "set(CTEST_CUSTOM_POST_TEST true)")',
            [],
            2,
            "CTestCustom.ctest sets CTEST_CUSTOM_POST_TEST",
        ),
    ],
)
def test_a_build_that_cannot_be_run_is_an_error(gpucap, code, options, status, words):
    configure(gpucap, MODULE, code, options=options)
    assert words in gpucap("run", "--ctest", "build", status=status).stderr


def test_wrong_usage(gpucap):
    configure(gpucap, shell_test("it", "true"))
    for arguments, words in {
        "--ctest .": "no CTestTestfile.cmake",
        "--ctest absent": "No such file",
        "--ctest build tests.json": "not both",
        "tests.json --ctest-config Debug": "goes with --ctest",
        "": "MANIFEST or --ctest",
    }.items():
        assert words in gpucap("run", *arguments.split(), status=2).stderr
    assert "not found" in gpucap("run", "--ctest", "build", env={"PATH": "/"}, status=99).stderr
