"""gpucap plan --assign: each case gets one lane that can run it."""

import itertools
import json
import random
import socket

import jsonschema
import pytest
from support.lanes import Plan, profiles
from support.programs import DATA, ROOT
from support.suites import needing, write_manifest

MIXED = {f"c{i}": needing(gate) for i, gate in enumerate(["dp4a"] * 8 + ["wgmma"] * 4)}
RUNS_ON = {
    "dp4a": {"t4", "a100", "h100"},
    "cc < 9.0": {"t4", "a100"},
    "mma.bf16": {"a100", "h100"},
    "cc != 8.0": {"t4", "h100"},
    "wgmma": {"h100"},
}


def write_times(path, seconds, status="passed"):
    cases = [{"name": name, "status": status, "seconds": time} for name, time in seconds.items()]
    path.write_text(json.dumps({"schema": 1, "exit_status": 0, "cases": cases}))
    return path


@pytest.fixture
def unreachable(gpucap):
    gpucap.env["no_proxy"] = "127.0.0.1"
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def test_scarce_gpus_are_kept_for_the_cases_that_need_them(gpucap):
    plan = Plan(gpucap, MIXED, *profiles("h100", "t4"))
    assert [len(cases) for cases in plan.lanes.values()] == [6, 6]
    assert {"c8", "c9", "c10", "c11"} <= set(plan.lanes["h100"])
    assert sorted(plan.lanes["t4"] + plan.lanes["h100"]) == sorted(MIXED)
    assert plan.done.stdout.split() == ["lane", "cases", "h100", "6", "t4", "6"]
    alone = Plan(gpucap, {"dot": needing("dp4a")}, *profiles("h100", "t4"))
    assert alone.lanes == {"h100": [], "t4": ["dot"]}


def test_the_same_input_gives_the_same_plan_and_it_fits_the_schema(gpucap):
    cases = {**MIXED, "big": needing("memory >= 20GiB"), "new": needing("tcgen05")}
    options = [*profiles("t4", "h100"), "-x", "c0", "--json"]
    first, second = (Plan(gpucap, cases, *options, name=name, status=1) for name in "ab")
    assert first.path.read_bytes() == second.path.read_bytes()
    assert json.loads(first.done.stdout) == first.document
    schema = json.loads((ROOT / "runner/suite/lanes/plan.schema.json").read_text())
    jsonschema.validate(first.document, schema)
    jsonschema.validate(json.loads((DATA / "released/plan-1.json").read_text()), schema)


def test_lanes_have_names_of_their_own_and_set_can_change_one(gpucap):
    cases = {"a": needing("dp4a"), "b": needing("dp4a"), "old": needing("cublas < 12")}
    machines = profiles("t4", "t4", "t4")
    plan = Plan(gpucap, cases, *machines, "--set", "t4-2:cublas=11.8.0")
    assert plan.lanes == {"t4": ["a"], "t4-2": ["old"], "t4-3": ["b"]}
    matrix = gpucap.json("plan", plan.manifest, *machines, "--set", "t4:cublas=11.8.0")
    assert [cell["decision"] for cell in matrix["cases"][2]["decisions"]] == ["run", "skip", "skip"]
    for setting, said in [("t4-4:cublas=12", "'t4-4'"), ("t4:pkg.torch=2", "the caller's")]:
        assert said in Plan(gpucap, cases, *machines, "--set", setting, status=2).done.stderr


def test_a_case_is_decided_with_its_own_variables_and_count_of_gpus(gpucap):
    gate = "matmul.tf32 || cc < 8.0"
    cases = {f"plain{i}": needing(gate) for i in range(2)}
    cases |= {f"off{i}": needing(gate, env={"NVIDIA_TF32_OVERRIDE": "0"}) for i in range(3)}
    cases |= {"pair": needing(gate, gpus=2)}
    assert Plan(gpucap, cases, *profiles("t4", "a100,a100")).lanes == {
        "t4": ["off0", "off1", "off2"],
        "a100,a100": ["plain0", "plain1", "pair"],
    }


def test_times_of_earlier_reports_balance_the_lanes(gpucap):
    cases = dict.fromkeys(["slow", "a", "b", "c", "new"], "true")
    reports = [
        write_times(gpucap.folder / "1.json", {"slow": 20, "a": 1, "gone": 500}),
        write_times(gpucap.folder / "2.json", {"slow": 14, "b": 1, "c": 1}),
        write_times(gpucap.folder / "3.json", {"slow": 0}, "skipped"),
    ]
    plan = Plan(gpucap, cases, *profiles("t4", "h100"), "--times", *reports)
    assert plan.lanes == {"t4": ["slow"], "h100": ["a", "b", "c", "new"]}
    assert [lane["seconds"] for lane in plan.document["lanes"]] == [17, 8]
    assert "no time for 1 of 5 cases" in plan.done.stderr


@pytest.mark.parametrize("seed", range(12))
def test_the_longest_lane_is_near_the_best_possible(gpucap, seed):
    chance = random.Random(seed)
    gates = {f"c{i}": chance.choice(list(RUNS_ON)) for i in range(10)}
    seconds = {name: chance.randint(1, 30) for name in gates}
    times = write_times(gpucap.folder / "times.json", seconds)
    cases = {name: needing(gate) for name, gate in gates.items()}
    lanes = Plan(gpucap, cases, *profiles("t4", "a100", "h100"), "--times", times).lanes
    chosen = {name: lane for lane, names in lanes.items() for name in names}
    assert all(chosen[name] in RUNS_ON[gate] for name, gate in gates.items())

    def longest(choice):
        pairs = list(zip(seconds.values(), choice, strict=True))
        return max(sum(time for time, at in pairs if at == lane) for lane in lanes)

    best = min(map(longest, itertools.product(*(RUNS_ON[gate] for gate in gates.values()))))
    assert longest([chosen[name] for name in gates]) <= 1.1 * best


def test_an_unreachable_machine_gets_no_lane(gpucap, unreachable):
    plan = Plan(gpucap, MIXED, "--from", unreachable, *profiles("h100"))
    assert list(plan.lanes) == ["h100"]
    assert f"{unreachable} is left out" in plan.done.stderr
    strict = Plan(
        gpucap, MIXED, "--from", unreachable, *profiles("h100"), "--strict", name="no", status=99
    )
    assert not strict.path.exists()


def test_a_case_without_a_lane_is_an_error_if_a_machine_might_have_run_it(gpucap, unreachable):
    assert "c8: t4: needs wgmma" in Plan(gpucap, MIXED, *profiles("t4"), status=1).done.stdout
    Plan(gpucap, MIXED, *profiles("t4"), "--from", unreachable, status=99)
    assert len(Plan(gpucap, MIXED, "--from", unreachable, status=99).document["unassigned"]) == 12


def test_a_machine_gets_no_case_that_it_cannot_decide(gpucap, fake_machine):
    machines = [*profiles("h100", "t4"), "--set", "h100:wgmma=broken"]
    plan = Plan(gpucap, MIXED, *machines, status=99)
    assert list(plan.document["unassigned"]) == ["c8", "c9", "c10", "c11"]
    assert "h100 gets no case that it cannot decide" in plan.done.stderr
    Plan(gpucap, MIXED, *machines, *profiles("h200"))
    Plan(gpucap, MIXED, *machines, *profiles("h200"), "--strict", status=99)
    broken = gpucap.folder / "broken.json"
    broken.write_text(fake_machine("h100", mismatch=True)("probe", "--json").stdout)
    assert list(Plan(gpucap, {"cpu": "true"}, "--from", broken, *profiles("t4")).lanes) == ["t4"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--assign", "manifest.json"], "would overwrite"),
        (["--assign", "times.json", "--times", "times.json"], "would overwrite"),
        (["--assign", "p", "--times", "manifest.json"], "no JSON report"),
        (["--assign", "p", "--from", "absent.json"], "absent.json"),
        (["--assign", "p", "times.json"], "unexpected 'times.json'"),
        (["--times", "times.json"], "go with --assign"),
        (["--assigned", "p", "--lane", "t4"], "--assign writes one"),
    ],
)
def test_mistakes_lose_nothing(gpucap, words, said):
    files = [write_manifest(gpucap.folder, MIXED), write_times(gpucap.folder / "times.json", {})]
    before = [file.read_bytes() for file in files]
    assert said in gpucap("plan", "manifest.json", *profiles("h100"), *words, status=2).stderr
    assert [file.read_bytes() for file in files] == before


def test_a_suite_without_cases_gets_no_plan(gpucap):
    plan = Plan(gpucap, {}, *profiles("t4"), status=2)
    assert "no case to assign" in plan.done.stderr
    assert not plan.path.exists()
