"""One prompt with twenty reads, through og, Codex and pi."""

import itertools
import json
import statistics
import subprocess
import time
from pathlib import Path

from bed import Bed, memory_mib, scratch
from model import Model, Reply

PROMPT = "What does part3_step_7 return?"
READS = 20
COLUMNS = ["start ms", "read ms", "peak MiB", "request B"]


def command_for(agent: str, program: Path, bed: Bed, model: Model) -> list[str | Path]:
    if agent == "codex":
        (bed.home / ".codex").mkdir(exist_ok=True)
        (bed.home / ".codex/config.toml").write_text(
            'model = "mock"\nmodel_provider = "mock"\napproval_policy = "never"\n'
            "check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n"
            f'model_providers.mock = {{ name = "mock", base_url = "{model.url}", wire_api = "responses" }}\n'
        )
        return [program, "exec", "--json", PROMPT]
    if agent == "pi":
        mock = {"baseUrl": model.url, "api": "openai-completions", "apiKey": "x", "models": [{"id": "mock"}]}
        (bed.home / ".pi/agent").mkdir(parents=True, exist_ok=True)
        (bed.home / ".pi/agent/models.json").write_text(json.dumps({"providers": {"mock": mock}}))
        return [program, "--provider", "mock", "--model", "mock", "--mode", "json", "-p", PROMPT]
    return [program, "--json", "-p", PROMPT]


def once(agent: str, program: Path, bed: Bed) -> list[float]:
    peaks: list[float] = []

    def script(serial: int, body: bytes) -> Reply:
        if serial < READS:
            file = f"src/part{serial}.py"
            return Reply(
                calls=[
                    ("exec_command", {"cmd": f"cat {file}"}) if agent == "codex" else ("read", {"path": file})
                ]
            )
        if b"part19_step_19(value):" in body:
            peaks.append(memory_mib(child.pid))
        return Reply(text=["The value plus 7."])

    model = Model(script)
    command, environment = command_for(agent, program, bed, model), bed.environment(model, PI_OFFLINE="1")
    quiet, started = subprocess.DEVNULL, time.perf_counter()
    child = subprocess.Popen(
        command, cwd=bed.project, env=environment, stdin=quiet, stdout=quiet, stderr=quiet
    )
    if child.wait(60) != 0 or not peaks:
        raise SystemExit(f"{agent} did not read the files")
    first, steps = model.exchanges[0], itertools.pairwise(model.exchanges)
    read = statistics.median(after.arrived - before.answered for before, after in steps)
    return [(first.arrived - started) * 1000, read * 1000, peaks[0], first.size]


def run(programs: dict[str, Path], rounds: int) -> None:
    with scratch() as bed:
        # They take turns, so that a busy moment hits all alike. The first round warms the caches.
        runs = [{name: once(name, path, bed) for name, path in programs.items()} for _ in range(rounds + 1)]
        empty = Bed(bed.home, bed.project.with_name("nothing"))
        empty.project.mkdir()
        model = Model(lambda _serial, _body: Reply(text=["ok"]))
        og = command_for("og", programs["og"], empty, model)
        subprocess.run(og, cwd=empty.project, env=empty.environment(model), check=True, capture_output=True)
    rows = {
        name: [statistics.median(column) for column in zip(*(run[name] for run in runs[1:]), strict=True)]
        for name in programs
    }
    own = rows.pop("og")
    best = [min(column) for column in zip(*rows.values(), strict=True)]
    print(f"{'':18}", *(f"{column:>10}" for column in COLUMNS))
    ratios = [peer / figure for peer, figure in zip(best, own, strict=False)]
    for name, row in {"og": own, **rows, "better peer / og": ratios}.items():
        print(f"{name:18}", *(f"{figure:10.1f}" for figure in row))
    print(f"og's first request with no map: {model.exchanges[0].size} B")
