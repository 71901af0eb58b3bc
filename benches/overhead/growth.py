"""Whether og's own cost grows faster than the work. Each case runs at a usual size, and at ten times it."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from bed import Bed, memory_mib, scratch, source
from client import Client
from model import Json, Model, Reply

DONE = Reply(text=["Done."])


def cpu_seconds(client: Client) -> float:
    fields = Path(f"/proc/{client.server.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / 100


def start(og: Path, bed: Bed, replies: list[Reply]) -> Client:
    bed.configure("max_steps = 1000\ncontext_window = 10000000\n")
    return Client(og, bed, Model(lambda _serial, _body: replies.pop(0) if replies else DONE), True)


def turn(client: Client) -> None:
    turns = client.heard["turnEnded"]
    client.ask("go")
    client.until(lambda: client.heard["turnEnded"] > turns)


def bash(command: str, **more: bool) -> Reply:
    arguments: Json = {"command": command, **more}
    return Reply(calls=[("bash", arguments)])


def accept_files(og: Path, bed: Bed, files: int) -> str:
    client = start(og, bed, [bash(f"mkdir new; for i in $(seq {files}); do echo $i > new/$i; done")])
    turn(client)
    approval = client.request("og/proposal", {})["approvals"][0]
    before = cpu_seconds(client)
    client.request("workspace/executeCommand", {"command": "og.acceptAll", "arguments": []})
    client.until(lambda: client.heard["approvalClosed"] > 0)
    used = cpu_seconds(client) - before
    client.close()
    if len(approval["files"]) != len(list((bed.project / "new").iterdir())):
        raise SystemExit("not every file was written")
    return f"{used:.2f} s of CPU"


def turns_with_hunks(og: Path, bed: Bed, turns: int) -> str:
    writes = [Reply(calls=[("write", {"path": f"new{number}", "content": "x\n"})]) for number in range(turns)]
    client = start(og, bed, [reply for write in writes for reply in (write, DONE)])
    for _ in range(turns):
        turn(client)
    used = cpu_seconds(client)
    client.close()
    return f"{used:.2f} s of CPU"


def commands_after_checkout(og: Path, bed: Bed, files: int) -> str:
    echoes = [bash("echo") for _ in range(10)]
    client = start(og, bed, [bash("sleep 99", background=True), DONE, bash("echo"), DONE, *echoes])
    turn(client)
    time.sleep(0.1)
    subprocess.run(
        f"for i in $(seq {files}); do echo $i > src/$i.txt; done", shell=True, cwd=bed.project, check=True
    )
    turn(client)
    before = cpu_seconds(client)
    turn(client)
    used = cpu_seconds(client) - before
    client.close()
    return f"{used:.2f} s of CPU"


def edits_of_large_file(og: Path, bed: Bed, edits: int) -> str:
    (bed.project / "large.py").write_text(source("large", 14_400))

    def edit(number: int) -> Reply:
        old = f"def large_step_{number * 70}(value)"
        return Reply(
            calls=[
                ("edit", {"path": "large.py", "oldText": old, "newText": old.replace("value", "value, more")})
            ]
        )

    client = start(og, bed, [edit(number) for number in range(edits)])
    turn(client)
    used = cpu_seconds(client)
    client.close()
    return f"{used:.2f} s of CPU, for a file of {(bed.project / 'large.py').stat().st_size // 1000} KB"


def unread_words(og: Path, bed: Bed, words: int) -> str:
    client = start(og, bed, [Reply(text=["word "] * words)])
    client.ask("go")
    used = -1.0
    while used != (used := cpu_seconds(client)):
        time.sleep(1)
    peak, started = memory_mib(client.server.pid), time.perf_counter()
    client.until(lambda: client.heard["turnEnded"] > 0)
    client.close()
    return f"{peak:.0f} MiB, and the end comes {time.perf_counter() - started:.2f} s after the client reads again"


def endless_reply(og: Path, bed: Bed, piece_bytes: int) -> str:
    client = start(og, bed, [Reply(text=iter(lambda: "x" * piece_bytes, None))])
    turn(client)
    peak = memory_mib(client.server.pid)
    client.close()
    return f"{peak:.0f} MiB"


CASES: list[tuple[Callable[[Path, Bed, int], str], int]] = [
    (accept_files, 150),
    (turns_with_hunks, 30),
    (commands_after_checkout, 300),
    (edits_of_large_file, 20),
    (unread_words, 20_000),
    (endless_reply, 10_000),
]


def run(og: Path) -> None:
    for case, usual in CASES:
        for size in (usual, 10 * usual):
            with scratch() as bed:
                print(f"{case.__name__.replace('_', ' ')}, {size}: {case(og, bed, size)}", flush=True)
