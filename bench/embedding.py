"""The Python package's figures, as JSON, for `bench/src/embedding.rs` to print."""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

import toolyard

ROUNDS, BURST = 20, 100
HOSTS = 1000


async def reads(file: Path, server: list[str]) -> dict[str, float]:
    """Median seconds. The readers take turns, after a round to warm up."""
    from mcp import Client, StdioServerParameters

    text, arguments = file.read_text(), {"path": str(file)}
    peer = StdioServerParameters(command=server[0], args=server[1:])
    async with toolyard.Host(file.parent) as host, Client(peer) as client:
        scope = host.scope()
        await client.list_tools()

        async def plain() -> str:
            return scope.call("read_file", arguments).text

        async def awaited() -> str:
            return (await scope.call_async("read_file", arguments)).text

        async def theirs() -> str:
            [part] = (await client.call_tool("read_text_file", arguments)).content
            return part.text if part.type == "text" else ""

        readers: list[Callable[[], Awaitable[str]]] = [plain, awaited, theirs]
        times: dict[str, list[float]] = {read.__name__: [] for read in readers}
        for _ in range(ROUNDS + 1):
            for read in readers:
                for _ in range(BURST):
                    started = time.perf_counter()
                    answer = await read()
                    times[read.__name__].append(time.perf_counter() - started)
                    assert answer == text, answer
    return {name: statistics.median(each[BURST:]) for name, each in times.items()}


def hosts(scratch: Path) -> dict[str, float]:
    """Each has the bundled tools and a workspace of its own, in which it saves and reads a file."""
    made, times = [], []
    for number in range(HOSTS + 101):
        workspace = scratch / str(number)
        workspace.mkdir()
        started = time.perf_counter()
        host = toolyard.Host(workspace)
        times.append(time.perf_counter() - started)
        made.append(host)
        assert host.call("save_to_file", {"path": "a.txt", "content": str(number)}).change
        assert host.call("read_file", {"path": "a.txt"}).text == str(number)
        if len(made) == HOSTS:
            status = Path("/proc/self/status").read_text()
    peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
    return {"mebibytes": peak, "one_more": statistics.median(times[HOSTS:])}


if __name__ == "__main__":
    if sys.argv[1] == "reads":
        print(json.dumps(asyncio.run(reads(Path(sys.argv[2]), sys.argv[3:]))))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps(hosts(Path(scratch))))
