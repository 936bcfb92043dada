"""What the fake model, mail server and tool server share."""

import json
import socketserver
import sys
import threading
import traceback
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler

from ..api import Json
from ..tally import Deck, Tally


class Fake(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, handler: type[socketserver.BaseRequestHandler], name: str, faults: Sequence[str], seed: int, tally: Tally
    ) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.name, self.tally, self.is_calm = name, tally, False
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self._deck = Deck(f"{seed} {name}", {"none": 2 * len(faults)} | dict.fromkeys(faults, 1))
        self._suffered: Counter[str] = Counter()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def fault_for(self, conversation: str) -> str:
        """Two at most for each conversation, which keeps the server's backoff to seconds."""
        if self.is_calm or self._suffered[conversation] >= 2:
            return "none"
        fault = self._deck.deal()
        if fault != "none":
            self._suffered[conversation] += 1
            self.tally.add(f"{self.name}: {fault}")
        return fault

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            traceback.print_exc()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class JsonHandler(BaseHTTPRequestHandler, ABC):
    """Takes JSON by POST, and drops a request that a kill has cut short."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    @abstractmethod
    def handle_json(self, message: Json) -> None: ...

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) == length:
            self.handle_json(json.loads(body))

    def log_message(self, format: str, *args: object) -> None:
        pass
