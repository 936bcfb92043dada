"""A Chat Completions server that drafts a different reply or invite every time, and often fails."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta

from ..api import Json
from ..tally import Tally
from .fake import Fake, JsonHandler

FAULTS = ["500", "429", "hang-up", "garbage"]
# A reviewer's feedback, which asks for another draft.
FEEDBACK = "Please write it again."
# An email that asks this about its order gets an invite.
MEETING = "Can we meet about order {}?"
# One that asks this gets a refund, if the shop has been added.
MONEY_BACK = "Can I have my money back for order {}?"
REFUND = "shop__refund"


class Model(Fake):
    def __init__(self, seed: int, tally: Tally) -> None:
        super().__init__(Completion, "model", FAULTS, seed, tally)


class Completion(JsonHandler):
    server: Model

    def handle_json(self, message: Json) -> None:
        # Earlier mail may come first in the prompt, as an example.
        senders = re.findall(r"sender-(\d+)@example\.org", message["messages"][1]["content"])
        number = int(senders[-1]) if senders else 0
        match self.server.fault_for(str(number)):
            case "hang-up":
                self.close_connection = True
            case "garbage":
                self.reply(200, b'{"choices": [{"mess\xff\x00' if number % 2 else b"<html>Welcome</html>")
            case "500" | "429" as status:
                self.reply(int(status), b'{"error": {"message": "Not now."}}')
            case _:
                choice = {"message": {"role": "assistant", **answer(message, number)}, "finish_reason": "stop"}
                self.server.tally.add("model: answered")
                self.reply(200, json.dumps({"choices": [choice]}).encode())

    def reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(body)


def classification(number: int) -> str:
    return {0: "ignore", 1: "notify"}.get(number % 20, "respond")


def answer(chat: Json, number: int) -> Json:
    if "tools" not in chat:
        triage = {"reasoning": "By its number.", "classification": classification(number), "confidence": 1}
        is_triage = chat.get("response_format", {}).get("json_schema", {}).get("name") == "triage"
        return {"content": json.dumps(triage if is_triage else {"kind": "none", "lesson": ""})}
    last = chat["messages"][-1]
    if last["role"] == "tool" and FEEDBACK not in last["content"]:
        return call("Done", {"done": True})
    latest_email = [message["content"] for message in chat["messages"] if message["role"] == "user"][-1]
    if MEETING.format(number) in latest_email:
        # Each order has days to itself, so that no two meetings overlap, whatever their zones.
        day = datetime.now(UTC).date() + timedelta(days=7 + 2 * number)
        when = {"preferred_day": day.isoformat(), "start_time": "12:00", "duration_minutes": 30}
        invite = {"attendees": [f"sender-{number}@example.org"], "subject": f"Meeting {uuid.uuid4()}"}
        return call("schedule_meeting", invite | when)
    if MONEY_BACK.format(number) in latest_email and any(tool["function"]["name"] == REFUND for tool in chat["tools"]):
        return call(REFUND, {"amount": number, "note": f"Refund {uuid.uuid4()}"})
    content = f"Draft {uuid.uuid4()} for order {number}.\n.\nThat line was one full stop. Grüße"
    draft = {"to": f"sender-{number}@example.org", "subject": f"Re: Order {number}", "content": content}
    return call("write_email", draft)


def call(name: str, arguments: Json) -> Json:
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": uuid.uuid4().hex, "type": "function", "function": function}]}
