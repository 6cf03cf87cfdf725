"""The manual's Python examples, run one after another as a reader would."""

import contextlib
import io
import re
import subprocess
import sys

import pytest
from agents.testing import ScriptedModel, assistant_message
from conftest import CHECKOUT
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from pydantic_ai.models.test import TestModel

# An example, and what the page says that it prints.
EXAMPLE = re.compile(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)


class ChatModel(GenericFakeChatModel):
    def bind_tools(self, *_, **__):
        return self


def examples(page):
    found = EXAMPLE.findall((CHECKOUT / page).read_text())
    assert found
    return found


def model_for(source):
    """The page leaves the choice of a model to its reader."""
    if "openai_agents" in source:
        return ScriptedModel([[assistant_message("Done.")]])
    if "pydantic_ai" in source:
        return TestModel(call_tools=[], custom_output_text="Done.")
    return ChatModel(messages=iter(["Done."]))


@pytest.mark.parametrize("page", ["docs/guides/embed.md", "docs/python.md"])
def test_the_examples_print_what_the_page_says(page):
    names = {}
    for source, printed in examples(page):
        names["model"] = model_for(source)
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(compile(source, page, "exec"), names)  # noqa: S102
        assert not printed or output.getvalue().strip() == printed.strip(), source


def test_the_examples_pass_a_type_checker_which_catches_a_mistake(tmp_path):
    sources = [source for source, _ in examples("docs/python.md") if "model" not in source]
    (tmp_path / "manual.py").write_text("\n".join([*sources, "host.scope(approve='often')"]))
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "manual.py"]
    problems = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert len(problems.splitlines()) == 1 and "often" in problems, problems
