"""Writes manifests for tests, runs them, and watches their processes."""

import contextlib
import json
import subprocess
from pathlib import Path

from support.programs import GPUCAP, ROOT, wait_until

SHOW_MASK = 'printf %s "${CUDA_VISIBLE_DEVICES-unset}"'


def write_manifest(folder, cases, **keys):
    """`cases` maps each name to a command, or to the other keys of its case."""
    rows = [
        {"name": name, **(case if isinstance(case, dict) else {"command": case})}
        for name, case in cases.items()
    ]
    path = Path(folder) / "manifest.json"
    path.write_text(json.dumps({**keys, "cases": rows}))
    return path


def needing(requirement, command=SHOW_MASK, **keys):
    return {"command": command, "requires": requirement, **keys}


def after(name, then="true"):
    """A shell line that waits for a file, which orders cases without relying on time."""
    return f"until [ -e {name} ]; do sleep 0.01; done; {then}"


def meeting(own, *others):
    """A shell line that ends only if the others run at the same time."""
    return f"touch {own}; " + "; ".join(after(other) for other in others)


class Report:
    def __init__(self, document):
        self.document = document
        self.cases = {case["name"]: case for case in document["cases"]}
        self.statuses = {name: case["status"] for name, case in self.cases.items()}

    def __getitem__(self, name):
        return self.cases[name]

    def output(self, name):
        return self.cases[name]["attempts"][-1]["output"]


def run_suite(gpucap, cases, *options, **keywords):
    manifest = write_manifest(gpucap.folder, cases)
    return Report(gpucap.json("run", manifest, *options, **keywords))


@contextlib.contextmanager
def started_suite(gpucap, cases, *options, prefix=(), **keywords):
    """A runner in the background, which is killed if the test leaves it running."""
    words = [*prefix, GPUCAP, "run", write_manifest(gpucap.folder, cases), *options]
    keywords = {"stdout": subprocess.PIPE, "stdin": subprocess.DEVNULL, "text": True, **keywords}
    with subprocess.Popen(words, env=gpucap.env, cwd=gpucap.folder, **keywords) as process:
        try:
            yield process
        finally:
            process.kill()


def pid_from(path):
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"), path.name)
    return int(path.read_text())


def _state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return None


def is_alive(pid):
    return _state(pid) not in (None, b"Z")


def is_asleep(pid):
    return _state(pid) == b"S"


def compile_program(folder, source, *options):
    """Builds a C++ test program, and returns its path."""
    program = str(folder / "program")
    compiler = ["c++", "-std=c++17", f"-I{ROOT}/runner/adapters/c"]
    subprocess.run([*compiler, source, *options, "-pthread", "-o", program], check=True)
    return program
