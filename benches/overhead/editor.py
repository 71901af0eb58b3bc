"""What an editor waits for: `initialize`, keystrokes and code actions. Then memory, and idle CPU."""

import statistics
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from bed import cpu_ms, memory_mib, scratch, source
from client import Client
from model import Json, Model, Reply

FUNCTIONS = 5000
HUNKS = 100
KEYSTROKES = 1000
# About five times as fast as anyone types.
KEY_SECONDS = 0.02
TOKEN_SECONDS = 0.005
TURNS = 1000
IDLE_SECONDS = 10


def at(line: int) -> Json:
    return {"start": {"line": line, "character": 0}, "end": {"line": line, "character": 0}}


def type_and_time(client: Client, uri: str, version: int, hunks_pending: bool) -> list[list[float]]:
    """The seconds of each keystroke, of a code action straight after it, and of a bare round trip."""
    changes, actions, echoes, document = [], [], [], {"uri": uri}
    cat = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    for key in range(KEYSTROKES):
        # Every tenth key is Enter, which moves each hunk. It is in a part of the file that has none.
        change = {"range": at(100), "text": "x" if key % 10 else "\n"}
        started = time.perf_counter()
        edited = {"textDocument": {**document, "version": version + key}, "contentChanges": [change]}
        client.notify("textDocument/didChange", edited)
        # A notification has no reply. og takes messages in order, so this one's marks its end.
        client.request(
            "textDocument/hover", {"textDocument": {"uri": "untitled:a"}, "position": at(0)["start"]}
        )
        changed = time.perf_counter()
        on_a_hunk = at(FUNCTIONS * 2 + 2 + key // 10)
        menu = client.request(
            "textDocument/codeAction",
            {"textDocument": document, "range": on_a_hunk, "context": {"diagnostics": []}},
        )
        actions.append(time.perf_counter() - changed)
        changes.append(changed - started)
        if hunks_pending and menu[0]["title"] != "og: Accept hunk":
            raise SystemExit("the hunk is not where it should be")
        client.wait(KEY_SECONDS / 2)
        echoes.append(echo(cat))
        client.wait(KEY_SECONDS / 2)
    cat.communicate()
    return [changes, actions, echoes]


def echo(cat: subprocess.Popen[bytes]) -> float:
    """What the machine itself takes to wake a process."""
    assert cat.stdin and cat.stdout
    started = time.perf_counter()
    cat.stdin.write(b"x")
    cat.stdout.read(1)
    return time.perf_counter() - started


def spread(seconds: list[float]) -> str:
    percentiles = statistics.quantiles(seconds, n=100)
    return f"median {percentiles[49] * 1000:5.2f} ms, p99 {percentiles[98] * 1000:5.2f} ms"


def latency(og: Path, is_plugin: bool) -> None:
    streaming, done = threading.Event(), threading.Event()

    def words() -> Iterator[str]:
        streaming.set()
        while not done.wait(TOKEN_SECONDS):
            yield "word "

    def edit(number: int) -> tuple[str, Json]:
        return "edit", {"path": "big.py", "oldText": f"value + {number}\n", "newText": f"value - {number}\n"}

    edits = Reply(calls=[edit(number) for number in range(0, FUNCTIONS, FUNCTIONS // HUNKS)])
    model = Model(lambda serial, _body: [edits, Reply(text=["Done."]), Reply(text=words())][serial])
    with scratch() as bed:
        file, text = bed.project / "big.py", source("big", FUNCTIONS)
        file.write_text(text)
        client = Client(og, bed, model, is_plugin)
        opened = {"textDocument": {"uri": file.as_uri(), "languageId": "python", "version": 0, "text": text}}
        client.notify("textDocument/didOpen", opened)
        idle = type_and_time(client, file.as_uri(), 1, hunks_pending=False)
        whole = {"textDocument": {"uri": file.as_uri(), "version": 2000}, "contentChanges": [{"text": text}]}
        client.notify("textDocument/didChange", whole)
        client.ask("Flip the signs")
        client.until(
            lambda: bool(client.heard["approvalOpened"] or client.heard["textDocument/publishDiagnostics"])
        )
        client.ask("Explain at length")
        client.until(streaming.is_set)
        busy = type_and_time(client, file.as_uri(), 2001, hunks_pending=True)
        done.set()
        client.close()
    for name, quiet, loaded in zip(["didChange", "codeAction", "cat"], idle, busy, strict=True):
        label = f"{name}, {'plugin' if is_plugin else 'plain LSP'}"
        print(f"{label:22} idle: {spread(quiet)}; busy: {spread(loaded)}")


def lifetime(og: Path) -> None:
    read = Reply(calls=[("read", {"path": "src/part3.py", "limit": 4})])
    model = Model(lambda serial, _body: Reply(text=["It adds a number."]) if serial % 2 else read)
    with scratch() as bed:
        starts = [Client(og, bed, model, is_plugin=True) for _ in range(21)]
        print(
            f"start to the initialize reply: {statistics.median(one.initialize_ms for one in starts):.1f} ms"
        )
        client = starts.pop()
        for other in starts:
            other.close()
        for turn in range(1, TURNS + 1):
            client.ask(f"What does it do, {turn}?")
            client.until(lambda turn=turn: client.heard["turnEnded"] == turn)  # type: ignore[misc]
            if turn in (1, TURNS // 10, TURNS):
                print(f"memory after turn {turn}: {memory_mib(client.server.pid, 'VmRSS'):.1f} MiB")
        # Spare threads end after ten seconds.
        client.wait(12)
        before = cpu_ms(client.server.pid)
        client.wait(IDLE_SECONDS)
        used = sum(spent - before.get(thread, 0) for thread, spent in cpu_ms(client.server.pid).items())
        print(f"CPU in {IDLE_SECONDS} idle seconds: {used:.3f} ms")
        client.close()


def run(og: Path) -> None:
    latency(og, is_plugin=False)
    latency(og, is_plugin=True)
    lifetime(og)
