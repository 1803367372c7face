"""Lanes as jobs on a real Slurm with two nodes, each over a fake GPU."""

import json
import re
import sys
from xml.etree import ElementTree

import pytest
from support.fake_machine import FakeMachine
from support.harnesses import execute
from support.lanes import Plan, profiles
from support.programs import ROOT
from support.slurm import Cluster
from support.suites import needing

PAGE = (ROOT / "docs/how-to/spread-a-suite.md").read_text()
*STEPS, PYTEST_STEPS = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    return {gpu: FakeMachine(tmp_path_factory.mktemp(gpu), gpu) for gpu in ("h100", "t4")}


@pytest.fixture(scope="module")
def cluster(machines):
    nodes = {name: machine.env for name, machine in machines.items()}
    settings = {name: each("export", "slurm").stdout.strip() for name, each in machines.items()}
    with Cluster(nodes, settings, gpus=1) as cluster:
        yield cluster


@pytest.fixture
def shell(gpucap, cluster):
    def run(script, *words, status=0, **variables):
        env = {"PATH": cluster.env["PATH"], **variables}
        return execute(gpucap, "sh", "-ec", script, "sh", *words, env=env, status=status).stdout

    return run


def cases_in(junit):
    return {case.get("name"): list(case) for case in ElementTree.parse(junit).iter("testcase")}


def test_the_how_to(gpucap, machines, shell):
    folder = gpucap.folder
    (folder / "tests.json").write_text(*re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL))
    for name in ("dot", "scan", "attention"):
        (folder / name).write_text(f'#!/bin/sh\necho "{name} $SLURMD_NODENAME" >> ran\n')
        (folder / name).chmod(0o755)
    execute(machines["t4"], "sh", "-ec", STEPS[0], cwd=folder, status=0)
    (folder / "ran").unlink()
    shell("".join(STEPS[1:]))
    ran = (folder / "ran").read_text().splitlines()
    assert sorted(line.split()[0] for line in ran) == ["attention", "dot", "scan"]
    assert "attention h100" in ran
    assert any(line.endswith(" t4") for line in ran)
    assert cases_in(folder / "reports/junit.xml") == {"dot": [], "scan": [], "attention": []}
    assert "3 passed" in (folder / "reports/merge.log").read_text()


def test_the_how_to_with_pytest(gpucap, shell):
    (gpucap.folder / "test_it.py").write_text(
        "import pytest\ndef test_any(): pass\n@pytest.mark.gpucap('tma')\ndef test_new(): pass\n"
    )
    shell(
        re.sub(r"(?m)(^|-- )pytest", rf"\1{sys.executable} -m pytest", PYTEST_STEPS),
        PYTHONPATH=str(ROOT / "runner/adapters/pytest"),
        PYTHONDONTWRITEBYTECODE="1",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        PYTEST_PLUGINS="pytest_gpucap",
    )
    assert "2 passed" in (gpucap.folder / "reports/merge.log").read_text()


def test_names_stay_text_and_a_failed_lane_is_merged(gpucap, machines, shell):
    odd = "-a b'\"; touch hacked $(touch hacked) %j"
    (gpucap.folder / odd).write_text(machines["t4"]("probe", "--json").stdout)
    cases = {odd: needing("cc < 8.0", "false"), "new": needing("wgmma")}
    Plan(gpucap, cases, f"--from={odd}", *profiles("h100"), name=f"{odd}.plan")
    words = [
        f"--assigned={odd}.plan",
        f"--reports={odd}.out",
        "--",
        "gpucap",
        "run",
        "manifest.json",
    ]
    shell('gpucap jobs slurm "$@" > submit.sh; shellcheck -S warning submit.sh', *words)
    assert "1 passed, 1 failed" in shell("sh submit.sh", status=1)
    reports = gpucap.folder / f"{odd}.out"
    assert json.loads((reports / "lane-1.json").read_text())["lane"]["name"] == odd
    assert "1 passed, 1 failed" in (reports / "merge.log").read_text()
    assert not (gpucap.folder / "hacked").exists()


def test_an_earlier_report_does_not_stand_in_for_a_job_that_runs_nothing(gpucap, shell):
    plan = Plan(gpucap, {"a": needing("dp4a")}, *profiles("t4"))
    (gpucap.folder / "reports").mkdir()
    plan.run("t4", status=0).rename(gpucap.folder / "reports/lane-1.json")
    shell("gpucap jobs slurm --assigned plan.json -- true | sh", status=99)


@pytest.mark.parametrize(("option", "status"), [("--min-run=1", 99), ("--allow-all-skipped", 0)])
def test_the_merge_gets_its_options(gpucap, shell, option, status):
    Plan(gpucap, {"a": needing("dp4a", "exit 77")}, *profiles("t4"))
    submit = 'gpucap jobs slurm --assigned plan.json "$1" -- gpucap run manifest.json | sh'
    assert "1 skipped" in shell(submit, option, status=status)


@pytest.mark.parametrize("ending", ["exit 1", "kill -ABRT $$"])
def test_a_lane_that_ends_badly_after_a_good_report_is_no_pass(gpucap, shell, ending):
    Plan(gpucap, {"a": needing("dp4a")}, *profiles("t4"))
    submit = 'gpucap jobs slurm --assigned plan.json -- sh -c "$1" sh | sh'
    said = shell(submit, f'gpucap run manifest.json "$@"; {ending}', status=99)
    assert "1 passed" in said
    assert "ended badly after its report; see its log, and reports/lane-1.status" in said


def test_a_lane_that_no_node_suits_cancels_the_others(gpucap, cluster, shell):
    Plan(gpucap, {"a": needing("dp4a"), "b": needing("tcgen05")}, *profiles("t4", "b200"))
    said = shell("gpucap jobs slurm --assigned plan.json -- true | sh -s -- --hold", status=99)
    assert "Invalid feature" in said
    assert cluster("squeue", "--noheader", "--states=PENDING").stdout == ""


def test_a_merge_that_is_cancelled_is_no_pass(gpucap, shell):
    Plan(gpucap, {"a": needing("dp4a")}, *profiles("t4"))
    cancel = "until squeue -n gpucap-merge | grep -q gpucap; do sleep 0.1; done; scancel -t PENDING"
    submit = "gpucap jobs slurm --assigned plan.json -- true | sh -s -- --hold"
    shell(f"{submit} & {cancel}; wait $!", status=99)


def test_a_signal_to_the_script_alone_cancels_its_jobs(gpucap, cluster, shell):
    Plan(gpucap, {"a": needing("dp4a")}, *profiles("t4"))
    shell("gpucap jobs slurm --assigned plan.json -- true > submit.sh")
    stop = "until [ -s reports/merge.id ]; do sleep 0.1; done; kill $!"
    shell(f"sh submit.sh --hold & {stop}; wait $!", status=99)
    assert cluster("squeue", "--noheader", "--states=PENDING").stdout == ""


def test_a_slow_epilog_does_not_spoil_a_pass(gpucap, cluster, shell):
    Plan(gpucap, {"a": needing("dp4a")}, *profiles("t4"))
    cluster.hold.symlink_to(gpucap.folder / "reports/junit.xml")
    try:
        shell("gpucap jobs slurm --assigned plan.json -- gpucap run manifest.json | sh")
        assert cluster("squeue", "--noheader", "--format=%T").stdout == "COMPLETING\n"
    finally:
        cluster.hold.unlink()
