"""gpucap jobs, for the two schedulers that the tests cannot run: GitHub Actions and Kubernetes."""

import json
import re

import kubernetes_validate
import pytest
import yaml
from support.harnesses import execute
from support.lanes import Plan, profiles
from support.programs import ROOT
from support.suites import needing, write_manifest

WORKFLOW = ROOT / "runner/adapters/recipes/github-lanes.yml"
ODD = "-a b'\"; touch hacked $(HOME) $$ ${{ github.token }} é.json"
CASES = {
    "old": needing("dp4a && cc < 8.0"),
    "new": needing("wgmma && memory >= 40GiB", gpus=2),
}
KUBERNETES = ["kubernetes", "--image", "tests:1", "--claim", "work"]


@pytest.fixture
def machines(fake_machine):
    return [fake_machine("t4"), fake_machine("h100", "h100")]


@pytest.fixture
def plan(gpucap, machines):
    """Its first lane has an odd name, and its last no case."""
    (gpucap.folder / ODD).write_text(machines[0]("probe", "--json", status=0).stdout)
    return Plan(gpucap, CASES, f"--from={ODD}", *profiles("h100,h100", "none"))


def test_actionlint_accepts_the_workflow_with_its_matrix(gpucap, plan):
    plan = Plan(gpucap, CASES, *profiles("t4", "h100,h100"))
    workflow = yaml.safe_load(WORKFLOW.read_text())
    workflow["on"] = workflow.pop(True)  # YAML 1.1 reads the key as a boolean.
    matrix = json.loads(gpucap("jobs", "github", "--assigned", plan.path, status=0).stdout)
    workflow["jobs"]["lane"]["strategy"]["matrix"] = matrix
    (gpucap.folder / "filled.yml").write_text(yaml.safe_dump(workflow))
    (gpucap.folder / "lint.yml").write_text("self-hosted-runner: {labels: [gpucap.*]}\n")
    execute(gpucap, "actionlint", "-config-file", "lint.yml", WORKFLOW, "filled.yml", status=0)


@pytest.mark.parametrize("command", ["true", "exit 77"])
def test_the_steps_of_the_workflow_run_every_lane(gpucap, machines, plan, command):
    write_manifest(gpucap.folder, {**CASES, "old": needing("dp4a && cc < 8.0", command)})

    def run_steps(machine, job, entry=None, status=0):
        for step in yaml.safe_load(WORKFLOW.read_text())["jobs"][job]["steps"]:
            keys = {name: value.split(".")[1][:-3] for name, value in step.get("env", {}).items()}
            env = {"GITHUB_OUTPUT": "outputs", **{name: entry[key] for name, key in keys.items()}}
            if script := step.get("run", "").replace("tests.json", "manifest.json"):
                script = script.replace("--profile t4 --profile h100", '--from="$T4" --profile=$H')
                env |= {"T4": ODD, "H": "h100,h100"}
                execute(machine, "bash", "-ec", script, env=env, cwd=gpucap.folder, status=status)

    run_steps(gpucap, "plan")
    [output] = (gpucap.folder / "outputs").read_text().splitlines()
    entries = json.loads(output.removeprefix("matrix="))["include"]
    assert [entry["labels"] for entry in entries] == [
        ["self-hosted", "gpucap.sm_75", "gpucap.dp4a"],
        ["self-hosted", "gpucap.sm_90", "gpucap.wgmma"],
    ]
    for machine, entry in zip(machines, entries, strict=True):
        assert set(entry["labels"][1:]) <= set(machine.json("export", "slurm")["features"])
        run_steps(gpucap, "merge", status=99)
        run_steps(machine, "lane", entry)
    run_steps(gpucap, "merge")
    assert not (gpucap.folder / "hacked").exists()


def selects(pod, labels):
    affinity = pod.get("affinity", {}).get("nodeAffinity", {})
    terms = [term for each in affinity.values() for term in each["nodeSelectorTerms"]]
    least = [each for term in terms for each in term["matchExpressions"]]
    assert all(each["operator"] == "Gt" for each in least)
    return pod["nodeSelector"].items() <= labels.items() and all(
        int(labels[each["key"]]) > int(each["values"][0]) for each in least
    )


def test_kubernetes_jobs_fit_the_schema_select_their_nodes_and_run(gpucap, machines, plan):
    command = ["--", "gpucap", "run", "manifest.json"]
    printed = gpucap("jobs", "--assigned", "plan.json", *KUBERNETES, *command, status=0).stdout
    jobs = json.loads(printed)["items"]
    labels = [machine.json("export", "nfd") for machine in machines]
    for number, (machine, job) in enumerate(zip(machines, jobs, strict=True)):
        kubernetes_validate.validate(job, kubernetes_validate.latest_version(), strict=True)
        assert re.fullmatch(r"[a-z][a-z0-9-]{1,61}[a-z0-9]", job["metadata"]["name"])
        pod = job["spec"]["template"]["spec"]
        assert [selects(pod, each) for each in labels] == [number == 0, number == 1]
        assert ("affinity" in pod) == (number == 1)
        assert [each["key"] for each in pod["tolerations"]] == ["nvidia.com/gpu"]
        [container] = pod["containers"]
        assert container["resources"] == {"limits": {"nvidia.com/gpu": number + 1}}
        # Kubernetes replaces $(NAME) in a command with a variable, and $$ with $.
        expand = {"$$": "$", "$(HOME)": "/root"}
        pattern = "|".join(map(re.escape, expand))
        words = [re.sub(pattern, lambda at: expand[at[0]], word) for word in container["command"]]  # noqa: B023
        execute(machine, *words, cwd=gpucap.folder, status=0)
    assert jobs[0]["metadata"]["annotations"] == {"gpucap-lane": ODD}
    plan.merge("reports/lane-1.json", "reports/lane-2.json", status=0)


def test_pytest_gets_its_own_options(gpucap, plan):
    words = ["--assigned=plan.json", "--pytest", "--reports=out", "--", "pytest", "-x"]
    job = json.loads(gpucap("jobs", *KUBERNETES, *words, status=0).stdout)["items"][1]
    assert job["spec"]["template"]["spec"]["containers"][0]["command"] == [
        *("pytest", "-x", "--gpucap-assigned=plan.json"),
        *("--gpucap-lane=h100,h100", "--gpucap-json-file=out/lane-2.json"),
    ]


@pytest.mark.parametrize(
    ("case", "machine", "needs"),
    [
        ("true", "none", {"gpus": 0}),
        ("true", "t4,t4", {"gpus": 1, "sm": 75, "features": []}),
        (needing("wgmma", gpus=0), "h100", {"gpus": 1, "sm": 90, "features": ["wgmma"]}),
        (needing("wgmma"), "t4,h100", {"gpus": 2, "features": []}),
        (needing("tma && triton"), "h100", {"gpus": 1, "sm": 90, "features": ["tma"]}),
    ],
)
def test_a_job_asks_for_a_gpu_that_suits_it_by_labels_that_nodes_have(gpucap, case, machine, needs):
    project = {"probes": {"triton": {"command": ["true"], "needs": "gpu"}}}
    (gpucap.folder / ".gpucap.json").write_text(json.dumps(project))
    assert Plan(gpucap, {"a": case}, *profiles(machine)).document["lanes"][0]["needs"] == needs


def test_a_plan_that_describes_no_machine_gets_a_warning(gpucap, plan):
    assert gpucap("jobs", "github", "--assigned", plan.path, status=0).stderr == ""
    plan.path.write_text(json.dumps({"schema": 1, "lanes": [{"name": "t4", "cases": ["old"]}]}))
    assert "asks for no GPU" in gpucap("jobs", "github", "--assigned", plan.path, status=0).stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["jenkins"], "github, slurm or kubernetes"),
        (["slurm"], "add the command"),
        (["slurm", "--", ".venv/bin/pytest"], "add --pytest"),
        (["github", "--", "true"], "the workflow does"),
        (["kubernetes", "--", "true"], "--image and --claim"),
        (["slurm", "--reports", "a\\b", "--", "true"], "backslash"),
        (["github", "--min-run", "2"], "to `gpucap merge`"),
        (["kubernetes", "--allow-all-skipped", "--", "true"], "to `gpucap merge`"),
        (["slurm", "--min-run", "many", "--", "true"], "a whole number"),
        (["slurm", "--", "\udcff"], "not UTF-8"),
    ],
)
def test_mistakes(gpucap, words, said):
    plan = Plan(gpucap, {"a": "true"}, *profiles("t4"))
    done = gpucap("jobs", "--assigned", plan.path, *words, status=2)
    assert (said in done.stderr, done.stdout) == (True, "")
