"""Ten conversations in one editor, and og's own share of a completion."""

import threading
import time
from collections.abc import Iterator
from pathlib import Path

from bed import Bed, memory_mib, scratch, source
from client import Client
from editor import FUNCTIONS, TOKEN_SECONDS, at, spread, type_and_time
from model import Model, Reply

CONVERSATIONS = 10
COMPLETIONS = 200


def open_large_file(client: Client, bed: Bed) -> str:
    file, text = bed.project / "big.py", source("big", FUNCTIONS)
    file.write_text(text)
    document = {"uri": file.as_uri(), "languageId": "python", "version": 0, "text": text}
    client.notify("textDocument/didOpen", {"textDocument": document})
    return file.as_uri()


def begin(client: Client) -> None:
    opened = client.request("og/new", {})
    client.request("og/prompt", {"sessionId": opened["sessionId"], "text": "Explain at length"})


def streaming(og: Path) -> None:
    done = threading.Event()

    def words() -> Iterator[str]:
        while not done.wait(TOKEN_SECONDS * 4):
            yield "word "

    model = Model(lambda _serial, _body: Reply(text=words()), is_parallel=True)
    with scratch() as bed:
        client = Client(og, bed, model, is_plugin=True)
        uri = open_large_file(client, bed)
        for _ in range(CONVERSATIONS):
            begin(client)
        client.until(lambda: len(model.exchanges) == CONVERSATIONS)
        changes, _, echoes = type_and_time(client, uri, 1, hunks_pending=False)
        done.set()
        client.close()
    print(f"didChange, {CONVERSATIONS} conversations streaming: {spread(changes)}; cat: {spread(echoes)}")


def idle(og: Path) -> None:
    read = Reply(calls=[("read", {"path": "src/part3.py"})])
    model = Model(lambda serial, _body: Reply(text=["It adds a number."]) if serial % 2 else read)
    sizes = []
    with scratch() as bed:
        client = Client(og, bed, model, is_plugin=True)
        for count in range(1, CONVERSATIONS + 2):
            begin(client)
            client.until(lambda count=count: client.heard["turnEnded"] == count)  # type: ignore[misc]
            sizes.append(memory_mib(client.server.pid, "VmRSS"))
        client.close()
    print(f"each idle conversation after the first: {(sizes[-1] - sizes[0]) / CONVERSATIONS:.2f} MiB")


def completion(og: Path) -> None:
    """The model answers at once, so all of the time counts as og's."""
    model = Model(lambda _serial, _body: Reply(text=["value"]))
    seconds = []
    with scratch() as bed:
        client = Client(og, bed, model, is_plugin=True)
        document = {"uri": open_large_file(client, bed)}
        client.request("og/map", {})
        for number in range(COMPLETIONS):
            place = {
                "textDocument": document,
                "position": at(40 * number)["start"],
                "context": {"triggerKind": 1},
            }
            started = time.perf_counter()
            if not client.request("textDocument/inlineCompletion", place)["items"]:
                raise SystemExit("there was no completion")
            seconds.append(time.perf_counter() - started)
        client.close()
    print(f"a completion: {spread(seconds)}")


def run(og: Path) -> None:
    streaming(og)
    idle(og)
    completion(og)
