"""A small MCP server with no SDK, so that tests choose every byte. The file `state` holds what it serves.

`pages` says how long its list of tools is, and a request that holds the text of `busy` fails.
"""

import json
import os
import sys
import threading
import time
from pathlib import Path

STATE = Path("state")
PAGES = Path("pages")
READS = {"get": {"key": {}}, "cached": {}}
printing = threading.Lock()


def text(value, **more):
    return {"content": [{"type": "text", "text": json.dumps(value)}], **more}


def call(name, arguments):
    with open("calls", "a") as calls:
        calls.write(name + "\n")
    while "until" in arguments and not Path(arguments["until"]).exists():
        time.sleep(0.01)
    if name == "die":
        os._exit(1)
    state, key = json.loads(STATE.read_text()), arguments.get("key")
    if name in READS or name == "peek":
        if key not in state:
            return text("not found", isError=True)
        return text(state[key], structuredContent=state[key])
    if "value" in arguments:
        Path("draft").write_text(json.dumps({**state, key: arguments["value"]}))
        Path("draft").replace(STATE)
    if name == "garble":
        return text("GARBLED")
    if name == "start":
        return {"task": {"taskId": "t1", "status": "working"}}
    return text("done", isError=arguments.get("fail", False), unknown=[1])


def respond(line):
    request = json.loads(line)
    params = request.get("params", {})
    page, pages = int(params.get("cursor", 1)), int(PAGES.read_text()) if PAGES.exists() else 2
    if request["method"] == "tools/list" and page < pages:
        result = {"tools": [{"name": "set", "inputSchema": {}}], "nextCursor": str(page + 1)}
    elif request["method"] == "tools/list":
        hint = {"annotations": {"readOnlyHint": True}}
        result = {"tools": [{"name": n, "inputSchema": {"properties": p}, **hint} for n, p in READS.items()]}
    elif request["method"] == "tools/call":
        result = call(params["name"], params["arguments"])
    elif request["method"] == "tasks/result":
        result = text("done")
    else:
        result = {"echo": line.strip()}
    if "id" in request:
        with printing:
            response = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}).encode()
            if Path("busy").exists() and Path("busy").read_text() in line:
                error = {"code": -32000, "message": "busy"}
                response = json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}).encode()
            sys.stdout.buffer.write(response.replace(b"GARBLED", b"\xff") + b"\n")
            sys.stdout.buffer.flush()


for line in sys.stdin:
    threading.Thread(target=respond, args=[line], daemon=True).start()
