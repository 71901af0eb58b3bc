"""The CPU that the map of a new prompt takes, in an og that is running already."""

import statistics
import tempfile
from pathlib import Path

from bed import Bed
from client import Client
from model import Model, Reply

PROMPTS = [
    "the session cookie is not refreshed",
    "bulk_create ignores the batch size on SQLite",
    "makemigrations crashes on a renamed field",
    "escape the help text of admin forms",
    "reverse() fails for a nested namespace",
]
ROUNDS = 4
TICK_MS = 10


def cpu_ms(pid: int) -> int:
    """With that of the threads that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) * TICK_MS


def run(og: Path, django: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        client = Client(og, Bed(Path(home), django), Model(lambda _serial, _body: Reply()), is_plugin=True)
        # These build the index, and start the watcher.
        for _ in range(4):
            client.request("og/map", {})
        spent = []
        for prompt in PROMPTS * ROUNDS:
            before = cpu_ms(client.server.pid)
            client.request("og/map", {"query": prompt, "tokens": 400})
            spent.append(cpu_ms(client.server.pid) - before)
        client.close()
    print(f"a warm map of Django: {statistics.mean(spent):.0f} ms of CPU")
