"""Lanes for CTest projects and for the tests of a GoogleTest program."""

import json

import pytest
from support.ctest_projects import configure, shell_test
from support.lanes import Plan, profiles
from support.programs import DATA
from support.suites import Report, compile_program

LANES = ("t4", "h100")
RULES = [{"match": "*old*", "requires": "cc < 8.0"}, {"match": "*new*", "requires": "wgmma"}]
FIXTURE = [
    shell_test("fetch", "touch fetched"),
    shell_test("setup", "test -e fetched && touch data", FIXTURES_SETUP="db", DEPENDS="fetch"),
    shell_test("cleanup", "rm data", FIXTURES_CLEANUP="db"),
    shell_test("old", "test -e data", FIXTURES_REQUIRED="db"),
    shell_test("new", "test -e data", FIXTURES_REQUIRED="db"),
]


@pytest.fixture
def ctest_plan(gpucap):
    """Each lane has a build folder of its own name, as it would on a machine of its own."""

    def make(*tests, status=0):
        (gpucap.folder / ".gpucap.json").write_text(json.dumps({"rules": RULES}))
        for build in LANES:
            configure(gpucap, *tests, build=build)
        words = ["--ctest", "t4", *profiles(*LANES), "--assign", "plan.json"]
        return gpucap.json("plan", *words, status=status)

    return make


def run_and_merge(gpucap, status):
    for lane in LANES:
        words = ["--assigned=plan.json", "--lane", lane, "--json-file", f"{lane}.json"]
        gpucap("run", "--ctest", lane, "--profile", lane, *words)
    return Report(
        gpucap.json("merge", "--assigned=plan.json", "t4.json", "h100.json", status=status)
    )


def test_a_fixture_runs_on_every_lane_that_needs_it(gpucap, ctest_plan):
    lanes = ctest_plan(*FIXTURE)["lanes"]
    assert [lane["cases"] for lane in lanes] == [["fetch", "setup", "old", "cleanup"], ["new"]]
    names = ["fetch", "setup", "old", "cleanup", "new", "fetch@h100", "setup@h100", "cleanup@h100"]
    assert run_and_merge(gpucap, 0).statuses == dict.fromkeys(names, "passed")
    merge = ["merge", "--assigned=plan.json", "t4.json", "h100.json", "--min-run=6"]
    assert "5 cases ran" in gpucap.json(*merge, status=99)["error"]
    timed = ["--assign=next.json", "--times", "t4.json", "h100.json"]
    assert gpucap("plan", "--ctest", "t4", *profiles(*LANES), *timed, status=0).stderr == ""


def test_a_fixture_that_fails_on_one_lane_fails_the_merge(gpucap, ctest_plan):
    ctest_plan(*FIXTURE)
    (gpucap.folder / "h100/data").mkdir()
    statuses = run_and_merge(gpucap, 1).statuses
    assert (statuses["cleanup"], statuses["cleanup@h100"]) == ("passed", "failed")


def test_a_plan_that_omits_a_fixture_is_told_where_to_name_it(gpucap, ctest_plan):
    plan = ctest_plan(*FIXTURE)
    del plan["lanes"][1]["fixtures"]
    (gpucap.folder / "plan.json").write_text(json.dumps(plan))
    assert "\"fixtures\" of lane 'h100'" in run_and_merge(gpucap, 99).document["error"]


def test_tests_that_depend_on_each_other_share_a_lane(gpucap, ctest_plan):
    plan = ctest_plan(
        shell_test("write", "touch file"),
        shell_test("read", "test -e file", DEPENDS="write"),
        shell_test("read_new", "test -e file", DEPENDS="write"),
        shell_test("alone", "true"),
        shell_test("off", "false", DISABLED="ON"),
    )
    assert plan["lanes"][1]["cases"] == ["write", "read", "read_new"]
    assert run_and_merge(gpucap, 0).statuses["off"] == "skipped"


def test_tests_that_no_one_machine_can_run_together_get_no_lane(ctest_plan):
    plan = ctest_plan(shell_test("old", "true"), shell_test("new", "true", DEPENDS="old"), status=1)
    assert list(plan["unassigned"]) == ["old", "new"]
    assert "DEPENDS" in plan["unassigned"]["new"]


def test_the_tests_of_a_program_are_assigned_one_by_one(gpucap):
    program = compile_program(gpucap.folder, DATA / "harness/gtest_program.cc", "-lgtest")
    rules = [
        {"match": "*.Bf16", "requires": "mma.bf16"},
        {"match": "*.Fp32", "requires": "cc < 8.0"},
    ]
    (gpucap.folder / ".gpucap.json").write_text(json.dumps({"rules": rules}))
    common = {"command": [str(program), "--gtest_filter=-Kinds*"], "harness": "gtest"}
    extra = {"command": "./link --gtest_filter=Sum.*", "harness": "gtest", "requires": "wgmma"}
    link = gpucap.folder / "link"
    link.symlink_to(program)
    plan = Plan(gpucap, {"it": common, "extra": extra}, *profiles(*LANES))
    assert "it/Gemm.Fp32" in plan.lanes["t4"]
    assert {"it/Gemm.Bf16", "extra/Sum.Last"} <= set(plan.lanes["h100"])
    reports = plan.run_all()
    assert list(plan.merge(*reports, status=0).statuses.values()) == ["passed"] * 5

    link.unlink()  # Only the lane that has its tests needs the program.
    plan.run("t4", status=0)
    plan.run("h100", status=99)
    assert list(Plan(gpucap, {"extra": extra}, *profiles("h100"), status=99).document["unassigned"])
