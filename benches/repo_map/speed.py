"""CPU time and peak memory of og's map beside aider's, and how og's grow with ten times the files.

Run it with a Python that has aider-chat installed.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PROMPTS = [
    "QuerySet.bulk_create ignores update_conflicts",
    "The admin changelist loses its filters after a redirect",
    "Template loader caching ignores the skip argument",
]
# Prints the CPU time of the map alone, without Python's start or aider's imports.
AIDER = """
import os, re, sys, time
from aider.io import InputOutput
from aider.models import Model
from aider.repomap import RepoMap
files = [os.path.join(d, f) for d, _, fs in os.walk(os.getcwd()) for f in fs if ".aider" not in d]
model = Model("gpt-4o")
model.token_count("load the tokenizer")
started = time.process_time()
mapper = RepoMap(map_tokens=1500, root=os.getcwd(), main_model=model, io=InputOutput(pretty=False))
assert mapper.get_repo_map([], files, mentioned_idents=set(re.findall(r"\\w+", sys.argv[1])))
print(time.process_time() - started)
"""


def measure(command: list[str], folder: Path, home: str, extra: dict[str, str]) -> tuple[float, float, str]:
    """CPU seconds, peak MiB, and the output."""
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(
            command, cwd=folder, env={"HOME": home, **extra}, stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{command[0]} failed")
        output.seek(0)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read()


def og(program: str, folder: Path) -> tuple[float, float, float]:
    """Cold CPU, warm CPU, and peak memory."""
    with tempfile.TemporaryDirectory() as home:
        cold, *warm = (
            measure([program, "map", "--query", prompt], folder, home, {})
            for prompt in ["model field", *PROMPTS]
        )
    return cold[0], statistics.median(run[0] for run in warm), max(run[1] for run in [cold, *warm])


def aider(folder: Path) -> tuple[float, float, float]:
    tokenizers = next(Path(sys.prefix).glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers"))
    extra = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "TIKTOKEN_CACHE_DIR": str(tokenizers)}
    with tempfile.TemporaryDirectory() as home:
        cold, warm = (
            measure([sys.executable, "-c", AIDER, prompt], folder, home, extra)
            for prompt in ["model field", PROMPTS[0]]
        )
    return float(cold[2].split()[-1]), float(warm[2].split()[-1]), max(cold[1], warm[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="an unpacked source release of Django")
    parser.add_argument("--og", type=os.path.abspath, default="target/release/og")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        one, ten = Path(scratch, "one"), Path(scratch, "ten")
        for copy in [one, *(ten / str(number) for number in range(10))]:
            shutil.copytree(options.source, copy)
        rows = {"og": og(options.og, one), "og, ten copies": og(options.og, ten), "aider": aider(one)}
    print(f"{'':16} {'cold CPU s':>12} {'warm CPU s':>12} {'peak MiB':>12}")
    for name, row in rows.items():
        print(f"{name:16}", *(f"{figure:12.3f}" for figure in row))
        if name != "og":
            print(
                f"{'  times og':16}",
                *(f"{figure / own:12.1f}" for figure, own in zip(row, rows["og"], strict=True)),
            )


if __name__ == "__main__":
    main()
