"""A stand-in MCP server over stdio, which lists two tools on two pages. Its argument names a way to misbehave."""

import json
import os
import sys
import time


def say(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def serve(fault):
    print("Starting up", flush=True)
    ready = False
    for message in map(json.loads, sys.stdin):
        if fault == "crash":
            sys.exit("No DATABASE is set.")
        if fault == "hang":
            print(os.getpid(), file=sys.stderr, flush=True)
            time.sleep(60)
        match message["method"]:
            case "initialize":
                greeting = {"serverInfo": {"name": "Sheds"}, "capabilities": {"tools": {}, "prompts": {}}}
                say(id=message["id"], result=greeting | {"instructions": "Sheds hold tools."})
            case "notifications/initialized":
                ready = fault != "refuse"
            case "tools/list" if ready:
                say(id=message["id"], method="ping")
                assert json.loads(input())["result"] == {}
                later = "cursor" in message["params"]
                tool = {"name": "lock" if later else "open", "inputSchema": {"type": "object"}}
                say(id=message["id"], result={"tools": [tool]} | ({} if later else {"nextCursor": "2"}))
            case _:
                say(id=message["id"], error={"code": -32601, "message": "Not now"})


if __name__ == "__main__":
    serve(sys.argv[1])
