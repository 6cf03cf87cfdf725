"""A scripted model, behind the Anthropic Messages API and the OpenAI Responses API.

A script maps a cue to a list of steps. A conversation follows the cue that its prompts name
last, so a subagent is given steps of its own by naming another cue in its prompt. A step is
`{"tool": NAME, "input": …}`, and may `"pause"` some seconds first. After the last step the
model says "Done." For each cue, `seen` keeps the tools on offer, every tool result and the last
request. A request whose tools break a rule in `api_rules.py` gets a 400.
"""

import itertools
import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from api_rules import problems

IDS = itertools.count()


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content or [])


class Messages:
    """The Anthropic wire format."""

    def __init__(self, request):
        self.request = request

    def refusals(self):
        return problems("anthropic", self.request.get("tools", []))

    def tools(self):
        return [tool["name"] for tool in self.request.get("tools", [])]

    def turns(self):
        for message in self.request["messages"]:
            content = message["content"]
            for part in (
                [{"type": "text", "text": content}] if isinstance(content, str) else content
            ):
                if part["type"] == "tool_result":
                    yield "result", text_of(part.get("content"))
                elif part["type"] == "text" and message["role"] == "user":
                    yield "prompt", part["text"]

    def events(self, step):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{next(IDS)}", "type": "message", "role": "assistant", "content": []}
        if step:
            block = {
                "type": "tool_use",
                "id": f"toolu_{next(IDS)}",
                "name": step["tool"],
                "input": {},
            }
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step["input"])}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        model = self.request["model"]
        yield "message_start", {"message": {**message, "model": model, "usage": usage}}
        yield "content_block_start", {"index": 0, "content_block": block}
        yield "content_block_delta", {"index": 0, "delta": delta}
        yield "content_block_stop", {"index": 0}
        reason = "tool_use" if step else "end_turn"
        yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
        yield "message_stop", {}


class Responses:
    """The OpenAI wire format. A tool in a namespace is written `NAMESPACE.NAME`."""

    def __init__(self, request):
        self.request = request

    def offered(self):
        later = [tool for item in self.request["input"] for tool in item.get("tools", [])]
        return self.request.get("tools", []) + later

    def refusals(self):
        return problems("responses", self.offered())

    def tools(self):
        for tool in self.offered():
            if tool["type"] == "namespace":
                yield from (f"{tool['name']}.{inner['name']}" for inner in tool["tools"])
            else:
                yield tool.get("name", tool["type"])

    def turns(self):
        for item in self.request["input"]:
            if item.get("type", "").endswith("_output"):
                yield "result", text_of(item.get("output"))
            elif item.get("role") == "user" or item.get("type") == "agent_message":
                yield "prompt", json.dumps(item["content"])

    def events(self, step):
        number = next(IDS)
        if not step:
            content = [{"type": "output_text", "text": "Done.", "annotations": []}]
            item = {
                "type": "message",
                "id": f"msg_{number}",
                "role": "assistant",
                "content": content,
            }
        else:
            namespace, _, name = step["tool"].rpartition(".")
            item = {"id": f"fc_{number}", "call_id": f"call_{number}", "name": name}
            item |= {"namespace": namespace} if namespace else {}
            if name == "tool_search":
                item |= {
                    "type": "tool_search_call",
                    "execution": "client",
                    "arguments": step["input"],
                }
            elif isinstance(step["input"], str):
                item |= {"type": "custom_tool_call", "input": step["input"]}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(step["input"])}
        usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
        response = {"id": f"resp_{number}", "status": "completed", "output": [item], "usage": usage}
        yield "response.created", {"response": {"id": response["id"]}}
        yield "response.output_item.added", {"output_index": 0, "item": item}
        yield "response.output_item.done", {"output_index": 0, "item": item}
        yield "response.completed", {"response": response}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        wire = {"messages": Messages, "responses": Responses}.get(
            self.path.split("?")[0].split("/")[-1]
        )
        if not wire:
            return self.send_error(404)
        conversation = wire(json.loads(body))
        if refusal := "; ".join(conversation.refusals()):
            return self.refuse(refusal)
        step = self.server.next_step(conversation)
        time.sleep(step.get("pause", 0) if step else 0)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for name, event in conversation.events(step):
            self.wfile.write(
                f"event: {name}\ndata: {json.dumps({'type': name, **event})}\n\n".encode()
            )

    def refuse(self, message):
        error = {"type": "invalid_request_error", "message": message}
        self.send_response(400)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def log_message(self, *_):
        pass


class ModelApi(ThreadingHTTPServer):
    def __init__(self, port, script):
        super().__init__(("127.0.0.1", port), Handler)
        self.script = script
        self.seen = {}

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)

    def next_step(self, conversation):
        cue, prompts, results = None, [], []
        for kind, text in conversation.turns():
            if kind == "result":
                results.append(text)
                continue
            prompts.append(text)
            if named := next((name for name in self.script if name in text), None):
                cue, results = named, results if named == cue else []
        tools = sorted(set(conversation.tools()))
        # A request without tools, or for a fixed format, is a side errand such as finding a title.
        if not cue or not tools or conversation.request.get("text", {}).get("format"):
            return None
        sent = json.dumps(conversation.request)
        self.seen[cue] = {"tools": tools, "prompts": prompts, "results": results, "sent": sent}
        steps = self.script[cue]
        return steps[len(results)] if len(results) < len(steps) else None
