"""As much of an editor as it takes to time a keystroke in `prunelint server`."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer
from typing import IO, Any

import etl
from measure import BenchmarkError

PATIENCE_SECONDS = 120

Message = dict[str, Any]


class Editor:
    """Edits one sound job. Each edit adds or removes a fault, so a stale answer cannot pass for a new one."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes], project: Path) -> None:
        self.requests, self.replies = requests, replies
        file = project / etl.job_path(0)
        self.uri, self.saved, self.version = file.as_uri(), file.read_text(encoding="utf-8"), 1

        folders = [{"uri": project.as_uri(), "name": project.name}]
        start: Message = {"processId": None, "rootUri": project.as_uri(), "workspaceFolders": folders}
        self.request(1, "initialize", start | {"capabilities": {}})
        self.send({"method": "initialized", "params": {}})
        document = {"uri": self.uri, "languageId": "sql", "version": self.version, "text": self.text()}
        self.send({"method": "textDocument/didOpen", "params": {"textDocument": document}})
        self.await_diagnostics()

    def keystroke(self) -> float:
        """The seconds from sending the whole changed text to receiving its diagnostics."""
        self.version += 1
        document = {"uri": self.uri, "version": self.version}
        change = {"textDocument": document, "contentChanges": [{"text": self.text()}]}
        start = time.perf_counter()
        self.send({"method": "textDocument/didChange", "params": change})
        self.await_diagnostics()
        return time.perf_counter() - start

    def close(self) -> None:
        self.request(2, "shutdown", None)
        self.send({"method": "exit"})

    def is_faulty(self) -> bool:
        return self.version % 2 == 1

    def text(self) -> str:
        operator = "OR" if self.is_faulty() else "AND"
        return f"{self.saved}SELECT id FROM {etl.FACTS[0]} WHERE day = '2024-03-01' {operator} amount > 0;\n"

    def await_diagnostics(self) -> None:
        while True:
            message = self.receive()
            if message.get("method") == "textDocument/publishDiagnostics":
                params = message["params"]
                has_error = any(item.get("severity") == 1 for item in params["diagnostics"])
                if params["uri"] == self.uri and has_error == self.is_faulty():
                    return

    def request(self, number: int, method: str, params: Message | None) -> None:
        self.send({"id": number, "method": method, "params": params})
        while "method" in (message := self.receive()):
            pass
        if "error" in message:
            raise BenchmarkError(f"the server refused {method}: {message['error']}")

    def send(self, message: Message) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.requests.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.requests.flush()

    def receive(self) -> Message:
        length = 0
        while header := self.replies.readline().strip():
            name, _, value = header.partition(b":")
            if name.lower() == b"content-length":
                length = int(value)
        if not length:
            raise BenchmarkError("the server stopped, or never gave the diagnostics that were expected")
        message: Message = json.loads(self.replies.read(length))
        return message


@contextmanager
def open_editor(binary: str, project: Path) -> Iterator[Editor]:
    pipe = subprocess.PIPE
    with subprocess.Popen([binary, "server"], cwd=project, stdin=pipe, stdout=pipe) as server:
        assert server.stdin and server.stdout
        watchdog = Timer(PATIENCE_SECONDS, server.kill)
        watchdog.start()
        try:
            editor = Editor(server.stdin, server.stdout, project)
            yield editor
            editor.close()
        finally:
            watchdog.cancel()
            server.kill()
