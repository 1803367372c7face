"""GoogleTest, Catch2 and CTest suites on a real GPU: run, watched, and as a lane."""

import json
import re
import subprocess

import pytest
from support.ctest_projects import MODULE, configure, under_ctest, under_gpucap
from support.harnesses import execute
from support.lanes import Plan
from support.programs import DATA
from support.suites import run_suite, write_manifest

FLAGS = {"gtest": ["-lgtest_main", "-lgtest"], "catch2": ["-DCATCH2"]}
STATUSES = {
    "First": "passed",
    "Second": "passed",
    "RuinsTheContext": "failed",
    "AfterTheFault": "passed",
    "Crashes": "failed",
    "AfterTheCrash": "passed",
    "NeedsAnOldGpu": "skipped",
}
OLD_GPU = "cc < 7.0"


@pytest.fixture(scope="module")
def programs(tmp_path_factory, live_gpu):
    folder = tmp_path_factory.mktemp("programs")
    nvcc = ["nvcc", "-arch=sm_" + live_gpu["cc"].replace(".", ""), DATA / "harness/cuda_tests.cu"]
    for harness, flags in FLAGS.items():
        subprocess.run([*nvcc, *flags, "-o", folder / harness], check=True)
    return {harness: str(folder / harness) for harness in FLAGS}


@pytest.fixture(autouse=True)
def one_gpu(gpucap, live_gpu):
    gpucap.env["CUDA_VISIBLE_DEVICES"] = live_gpu["uuid"]


def case_of(programs, harness, *arguments):
    return {"command": [programs[harness], *arguments], "harness": harness, "requires": "launch"}


def add_tests(programs, **gates):
    return [
        f'gpucap_add_test(NAME {name} REQUIRES "{gate}" '
        f"COMMAND {programs['gtest']} --gtest_filter=Cuda.{name})"
        for name, gate in gates.items()
    ]


def proposals(gpucap, *words):
    cases = gpucap.json("learn", *words, status=0)["cases"]
    return {case["name"]: case["requires"] for case in cases}


@pytest.mark.parametrize("harness", FLAGS)
def test_a_fault_or_a_crash_fails_only_its_own_test(gpucap, programs, harness):
    rules = [{"match": "*OldGpu", "requires": OLD_GPU}]
    (gpucap.folder / ".gpucap.json").write_text(json.dumps({"rules": rules}))
    report = run_suite(gpucap, {"it": case_of(programs, harness)}, status=1)
    assert report.statuses == {f"it/Cuda.{name}": status for name, status in STATUSES.items()}
    assert "illegal memory access" in report.output("it/Cuda.RuinsTheContext")
    first, second, later = (
        re.search(r"pid (\d+)", report.output(f"it/Cuda.{name}"))[1]
        for name in ("First", "Second", "AfterTheFault")
    )
    assert first == second != later


def test_without_gpucap_the_fault_fails_the_next_test_too(gpucap, programs):
    alone = execute(gpucap, programs["gtest"], "--gtest_filter=*Ruins*:*AfterTheFault", status=1)
    assert "2 FAILED TESTS" in alone.stdout


def test_a_ctest_project_ends_as_under_ctest(gpucap, programs):
    gates = {**dict.fromkeys(STATUSES, "dp4a"), "NeedsAnOldGpu": OLD_GPU}
    configure(gpucap, MODULE, *add_tests(programs, **gates))
    assert under_gpucap(gpucap, status=1).statuses == under_ctest(gpucap) == STATUSES


def test_learn_watches_each_test_of_a_program_and_of_a_ctest_project(gpucap, programs):
    cases = {"it": case_of(programs, "gtest", "--gtest_filter=*First:*Second")}
    manifest = write_manifest(gpucap.folder, cases)
    assert proposals(gpucap, manifest) == {"it/Cuda.First": "dp4a", "it/Cuda.Second": "dp4a"}
    configure(gpucap, MODULE, *add_tests(programs, First="gpu"))
    assert proposals(gpucap, "--ctest", "build") == {"First": "dp4a"}


def test_a_lane_runs_on_its_machine_and_is_an_error_on_another(gpucap, programs):
    del gpucap.env["CUDA_VISIBLE_DEVICES"]
    (gpucap.folder / "here.json").write_text(json.dumps(gpucap.json("show")))
    cases = {
        "new": {**case_of(programs, "gtest", "--gtest_filter=*First"), "requires": "cc >= 7.0"},
        "old": {"command": "true", "requires": OLD_GPU},
    }
    plan = Plan(gpucap, cases, "--from", "here.json", "--profile", "p100")
    assert plan.lanes == {"here.json": ["new/Cuda.First"], "p100": ["old"]}
    run_here = ["run", plan.manifest, "--assigned", plan.path, "--lane"]
    gpucap(*run_here, "here.json", "--json-file", "new.json", status=0)
    gpucap(*run_here, "p100", "--json-file", "misplaced.json", status=99)
    misplaced = plan.merge("new.json", "misplaced.json", status=99)
    assert misplaced.statuses == {"new/Cuda.First": "passed", "old": "error"}
    assert set(plan.merge("new.json", plan.run("p100"), status=0).statuses.values()) == {"passed"}
