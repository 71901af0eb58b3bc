"""As much of an editor as it takes to time `og lsp`. It has one thread, so that it times no lock of its own."""

import json
import os
import select
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bed import Bed
from model import Json, Model


class Client:
    def __init__(self, og: Path, bed: Bed, model: Model, is_plugin: bool) -> None:
        started, pipe = time.perf_counter(), subprocess.PIPE
        environment = bed.environment(model)
        self.server = subprocess.Popen([og, "lsp"], env=environment, stdin=pipe, stdout=pipe, bufsize=0)
        self.unread, self.last_id = b"", 0
        self.replies: dict[int, Any] = {}
        # Notifications, by their method or their event's type.
        self.heard: Counter[str] = Counter()
        capabilities = (
            {"experimental": {"og": {"diagnostics": False, "closedFiles": False}}} if is_plugin else {}
        )
        self.request("initialize", {"rootUri": bed.project.as_uri(), "capabilities": capabilities})
        self.initialize_ms = (time.perf_counter() - started) * 1000
        self.notify("initialized", {})

    def send(self, message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        assert self.server.stdin
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def notify(self, method: str, params: Json) -> None:
        self.send({"method": method, "params": params})

    def request(self, method: str, params: Json) -> Any:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        self.until(lambda: self.last_id in self.replies)
        return self.replies.pop(self.last_id)

    def ask(self, text: str) -> None:
        self.request("workspace/executeCommand", {"command": "og.ask", "arguments": [text]})

    def until(self, holds: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 60
        while not holds():
            self.listen(0.01)
            if time.monotonic() > deadline:
                raise SystemExit("og did not answer")

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.listen(left)

    def listen(self, seconds: float) -> None:
        assert self.server.stdout
        if select.select([self.server.stdout], [], [], seconds)[0]:
            self.unread += os.read(self.server.stdout.fileno(), 1 << 20)
        while True:
            head, gap, rest = self.unread.partition(b"\r\n\r\n")
            if not gap or len(rest) < (length := int(head.split()[1])):
                return
            message, self.unread = json.loads(rest[:length]), rest[length:]
            if "method" not in message:
                self.replies[message["id"]] = message["result"]
            elif "id" in message:
                self.send({"id": message["id"], "result": None})
            else:
                self.heard[
                    message["params"]["type"] if message["method"] == "og/event" else message["method"]
                ] += 1

    def close(self) -> None:
        self.server.kill()
        self.server.wait()
