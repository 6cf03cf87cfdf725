"""Cancelling, Ctrl-C, and the end of the interpreter."""

import asyncio
import signal
import threading

import pytest
from conftest import PATIENCE, guest, start_python
from toolyard import Outcome, Plugin, ToolCall


def test_cancelling_a_task_cancels_the_tool_and_the_calls_that_it_makes(host, repo):
    host.add_plugin(Plugin(guest("probe"), prefix=""))

    async def main():
        spinning, unwound = asyncio.Event(), asyncio.Event()

        @host.tool
        async def outer(call: ToolCall):
            call.files.write_text("half.txt", "half")
            try:
                await call.scope.call_async(
                    "spin", on_progress=lambda it: it.done >= 1 and spinning.set()
                )
            finally:
                unwound.set()

        task = asyncio.create_task(host.call_async("outer"))
        await spinning.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        await unwound.wait()

    asyncio.run(asyncio.wait_for(main(), PATIENCE))
    host.close()
    assert {(it["tool"], it["outcome"]) for it in host.log()} == {
        ("outer", "cancelled"),
        ("spin", "cancelled"),
    }
    assert not (repo / "half.txt").exists()


def test_python_runs_while_a_call_does_and_can_cancel_it(host):
    host.add_plugin(Plugin(guest("probe"), prefix=""))
    spinning, answers = threading.Event(), []

    def spin():
        answers.append(host.call("spin", on_progress=lambda it: it.done >= 1 and spinning.set()))

    thread = threading.Thread(target=spin)
    thread.start()
    assert spinning.wait(PATIENCE)
    assert host.call("read_file", {"path": "app.py"}).text
    host.scope().cancel_all()
    thread.join(PATIENCE)
    assert answers[0].outcome == Outcome.CANCELLED


def test_a_tool_that_cancels_itself_or_closes_its_host_hangs_nothing(host):
    @host.tool
    async def give_up():
        raise asyncio.CancelledError

    host.tool(host.close)
    assert asyncio.run(host.call_async("give_up")).text == "CancelledError"
    assert host.call("close").outcome == Outcome.CANCELLED


PRELUDE = f"""
import asyncio, os, sys, threading, time, toolyard
host = toolyard.Host("repo", plugins=[toolyard.Plugin({str(guest("probe"))!r}, prefix="")])
started = threading.Event()

def report(progress):
    if progress.done >= 1:
        print("running")
        started.set()

@host.tool
def plain(call: toolyard.ToolCall):
    call.progress(1)
    time.sleep(3600)

@host.tool
def on_the_callers_thread():
    report(toolyard.Progress(1, None, None))
    while True:
        time.sleep(0.01)

@host.tool
async def awaited(call: toolyard.ToolCall):
    call.progress(1)
    await asyncio.sleep(3600)
"""
CALLS = [
    form.format(f"{tool!r}, on_progress=report")
    for tool in ("spin", "plain", "awaited")
    for form in ("host.call({})", "asyncio.run(host.call_async({}))")
] + ["host.call('on_the_callers_thread')"]


@pytest.mark.parametrize("call", CALLS)
def test_ctrl_c_cancels_the_call_and_leaves_the_host_usable(call):
    child = start_python(f"""{PRELUDE}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    {call}
except KeyboardInterrupt:
    print(host.call("read_file", dict(path="app.py")).outcome)
    host.close()
    print(sorted(it["outcome"] for it in host.log()))
""")
    assert child.stdout.readline() == "running\n"
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=PATIENCE) == ("ok\n['cancelled', 'ok']\n", "")


@pytest.mark.parametrize("call", CALLS)
def test_the_interpreter_ends_cleanly_in_the_middle_of_a_call(call):
    child = start_python(f"""{PRELUDE}
threading.Thread(target=lambda: {call}, daemon=True).start()
started.wait()
sys.exit(3)
""")
    assert child.communicate(timeout=PATIENCE) == ("running\n", "")
    assert child.returncode == 3


def test_a_forked_process_gets_an_error_and_leaves_its_parents_host_alone():
    child = start_python(f"""{PRELUDE}
import warnings
warnings.simplefilter("ignore", DeprecationWarning)
if os.fork() == 0:
    try:
        host.call("read_file", dict(path="app.py"))
    except RuntimeError as error:
        sys.exit(print("spawn" in str(error)))
print(os.wait()[1], host.call("read_file", dict(path="app.py")).outcome)
""")
    assert child.communicate(timeout=PATIENCE) == ("True\n0 ok\n", "")
