"""Runs a real coding-agent client against a model that follows a script.

Usage: unshare -rn python3 scripted_model.py SCRIPT REQUESTS CLIENT [ARGUMENT...]

SCRIPT maps a prompt to the model's turns. A turn is {"tool", "input"} or {"say"}; with "meanwhile",
that shell line runs first, as another party would while the model thinks. Each request is added to
REQUESTS as a line of JSON. The client's settings name http://127.0.0.1:8080.
"""

import fcntl
import json
import socket
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ADDRESS = ("127.0.0.1", 8080)
CLIENT_SECONDS = 240
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def raise_loopback():
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"this must run in a network namespace that has only loopback, not {interfaces}")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def messages_events(turn, call_id):
    """A turn in Anthropic's Messages API."""
    if "tool" in turn:
        block = {"type": "tool_use", "id": f"toolu_{call_id}", "name": turn["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn["say"]}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "scripted"}
    ending = {"stop_reason": "tool_use" if "tool" in turn else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(turn, call_id):
    """A turn in OpenAI's Responses API."""
    if "tool" not in turn:
        content = [{"type": "output_text", "text": turn["say"]}]
        item = {"type": "message", "role": "assistant", "content": content}
    elif isinstance(turn["input"], str):
        item = {"type": "custom_tool_call", "input": turn["input"]}
    else:
        item = {"type": "function_call", "arguments": json.dumps(turn["input"])}
    if "tool" in turn:
        namespace, _, name = turn["tool"].rpartition(".")
        item.update(name=name, namespace=namespace or None, call_id=f"call_{call_id}")
    response = {"id": f"resp_{call_id}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


class Script:
    def __init__(self, conversations, requests):
        self.conversations, self.requests = conversations, requests
        self.lock, self.count = threading.Lock(), 0

    def answer(self, request):
        items = request.get("messages") or request.get("input") or []
        heard = json.dumps([item for item in items if item.get("role") == "user"])
        # A sub-agent may inherit its parent's prompt, so the last one in the script wins.
        prompts = [prompt for prompt in self.conversations if prompt in heard and request.get("tools")]
        prompt = prompts[-1] if prompts else None
        with self.lock:
            self.count += 1
            call_id, turns = self.count, self.conversations.get(prompt)
            turn = turns.pop(0) if turns else {"say": "Done."}
            with self.requests.open("a") as log:
                print(json.dumps({"prompt": prompt, "request": request}), file=log)
        if "meanwhile" in turn:
            subprocess.run(["sh", "-ec", turn["meanwhile"]], check=True)
        return (messages_events if "messages" in request else responses_events)(turn, call_id)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.split("?")[0] not in ("/v1/messages", "/v1/responses"):
            return self.send_error(404)
        events = self.server.script.answer(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def main():
    script, requests, *client = sys.argv[1:]
    raise_loopback()
    server = ThreadingHTTPServer(ADDRESS, Handler)
    server.script = Script(json.loads(Path(script).read_text()), Path(requests))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.run(client, stdin=subprocess.DEVNULL, timeout=CLIENT_SECONDS).returncode)


if __name__ == "__main__":
    main()
