"""Makes calls through the official Python client, and prints what came back as JSON.

Usage: python client.py PLAN, where tests/e2e/mcp/official.rs says what PLAN holds.
"""

import asyncio
import json
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


def transport(server):
    if "url" not in server:
        return StdioServerParameters(**server)
    headers = {"Authorization": f"Bearer {server['token']}"}
    http = httpx2.AsyncClient(headers=headers, timeout=300, trust_env=False)
    return streamable_http_client(server["url"], http_client=http)


async def run(plan):
    questions = []

    async def reply(_context, params):
        questions.append(params.message)
        return ElicitResult(action="accept", content={})

    mode = "legacy" if plan["version"] < "2026" else "auto"
    server = transport(plan["server"])
    async with Client(server, mode=mode, elicitation_callback=reply) as client:
        assert client.protocol_version == plan["version"], client.protocol_version
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = []
        for call in plan["calls"]:
            result = await client.call_tool(call["name"], call["arguments"])
            results.append(result.model_dump(mode="json", by_alias=True))
    return {"tools": tools, "results": results, "questions": questions}


print(json.dumps(asyncio.run(run(json.loads(sys.argv[1])))))
