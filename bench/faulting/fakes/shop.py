"""An MCP server that records each refund that it makes, and often fails."""

import json
import time
from dataclasses import dataclass

from ..api import Json
from ..tally import Tally
from .fake import Fake, JsonHandler

FAULTS = ["refusal", "hang-up before refunding", "hang-up after refunding"]
# No two proposals have the same note.
SCHEMA = {"type": "object", "properties": {"amount": {"type": "number"}, "note": {"type": "string"}}}


@dataclass(frozen=True)
class Refund:
    at: float
    arguments: Json


class Shop(Fake):
    def __init__(self, seed: int, tally: Tally) -> None:
        self.refunds: list[Refund] = []
        super().__init__(Call, "shop", FAULTS, seed, tally)


class Call(JsonHandler):
    server: Shop

    def handle_json(self, message: Json) -> None:
        match message["method"]:
            case "initialize":
                info = {"name": "shop", "version": "1"}
                result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}
                self.reply(message, {"result": result})
            case "tools/list":
                self.reply(message, {"result": {"tools": [{"name": "refund", "inputSchema": SCHEMA}]}})
            case "tools/call":
                self.refund(message)
            case _:
                self.reply(message, {"error": {"code": -32601, "message": "There is no such method."}})

    def refund(self, message: Json) -> None:
        arguments = message["params"]["arguments"]
        fault = self.server.fault_for(arguments["note"])
        if fault in ("none", "hang-up after refunding"):
            self.server.refunds.append(Refund(time.monotonic(), arguments))
            self.server.tally.add("shop: refunded")
        if fault.startswith("hang-up"):
            self.close_connection = True
        else:
            said = [{"type": "text", "text": "Refunded." if fault == "none" else "Not now."}]
            self.reply(message, {"result": {"content": said, "isError": fault != "none"}})

    def reply(self, message: Json, answer: Json) -> None:
        """A notification has no id, and gets no body."""
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"]} | answer).encode() if "id" in message else b""
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
