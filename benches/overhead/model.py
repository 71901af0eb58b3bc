"""A model on loopback that answers at once, and notes when each request began to arrive."""

import contextlib
import json
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass
class Reply:
    # Each piece is sent as soon as it is made.
    text: Iterable[str] = ()
    calls: list[tuple[str, Json]] = field(default_factory=list)


@dataclass
class Exchange:
    arrived: float
    size: int
    answered: float = 0.0


def chat_events(reply: Reply, serial: int) -> Iterator[Json]:
    def chunk(delta: Json, finish: str | None = None) -> Json:
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    for piece in reply.text:
        yield chunk({"content": piece})
    for index, (name, arguments) in enumerate(reply.calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": index, "id": f"c{serial}_{index}", "type": "function", "function": function}
        yield chunk({"tool_calls": [call]})
    yield chunk({}, "tool_calls" if reply.calls else "stop")


def responses_events(reply: Reply, serial: int) -> Iterator[Json]:
    yield {"type": "response.created", "response": {"id": f"r{serial}"}}
    items: list[Json] = [
        {"type": "function_call", "call_id": f"c{serial}", "name": name, "arguments": json.dumps(arguments)}
        for name, arguments in reply.calls
    ]
    content = [{"type": "output_text", "text": "".join(reply.text)}]
    for item in items or [{"type": "message", "role": "assistant", "content": content}]:
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"r{serial}"}}


class Model:
    """`script` gets the number of the request, from 0, and its body."""

    def __init__(self, script: Callable[[int, bytes], Reply], is_parallel: bool = False) -> None:
        self.script, self.is_parallel = script, is_parallel
        self.exchanges: list[Exchange] = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/v1"
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self) -> None:
        while True:
            connection, _ = self.listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self.is_parallel:
                threading.Thread(target=self.answer_and_close, args=[connection], daemon=True).start()
            else:
                self.answer_and_close(connection)

    def answer_and_close(self, connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            self.answer(connection)

    def answer(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as stream:
            start, arrived, length = stream.readline(), time.perf_counter(), 0
            while line := stream.readline().strip().lower():
                if line.startswith(b"content-length:"):
                    length = int(line.partition(b":")[2])
            body = stream.read(length)
        if not start.startswith(b"POST"):
            connection.sendall(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
            return
        serial, exchange = len(self.exchanges), Exchange(arrived, length)
        self.exchanges.append(exchange)
        reply, is_chat = self.script(serial, body), b"/chat/" in start
        connection.sendall(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n")
        for event in (chat_events if is_chat else responses_events)(reply, serial):
            exchange.answered = time.perf_counter()
            connection.sendall(f"data: {json.dumps(event)}\n\n".encode())
        if is_chat:
            connection.sendall(b"data: [DONE]\n\n")
