"""A docstring's description and its parameters', in Google's, NumPy's or Sphinx's style."""

import inspect
import re
import textwrap

GOOGLE = re.compile(r"^(?:Args|Arguments|Parameters):[ \t]*\n((?:[ \t]+.*\n|\n)+)", re.MULTILINE)
NUMPY = re.compile(r"^Parameters\n-{3,}\n((?:(?!.+\n-{3,}\n).*\n)+)", re.MULTILINE)
SPHINX = re.compile(r"^:(param|type) (?:[^:\n]* )?(\w+):(.*\n(?:[ \t]+.*\n)*)", re.MULTILINE)

GOOGLE_ENTRY = re.compile(r"^(\w+) *(?:\(.*?\))?:(.*\n(?:[ \t]+.*\n)*)", re.MULTILINE)
NUMPY_ENTRY = re.compile(r"^(\w+(?: *, *\w+)*) *(?::.*)?\n((?:[ \t]+.*\n)*)", re.MULTILINE)

# A heading on a docstring's first line is no margin to its entries, which so lose their indent.
FLAT_GOOGLE = re.compile(
    r"^((?:Args|Arguments|Parameters):[ \t]*\n)"
    r"((?:(?![A-Z]\w*:\n)\w+ *(?:\(.*?\))?:.*\n(?:[ \t]+.*\n|\n)*)+)",
    re.MULTILINE,
)


def parse(docstring: str) -> tuple[str, dict[str, str]]:
    """What is left without the parameters, and what is said of each."""
    text = inspect.cleandoc(docstring) + "\n"
    text = FLAT_GOOGLE.sub(lambda found: found[1] + textwrap.indent(found[2], "    "), text)
    entries = [(name, said) for kind, name, said in SPHINX.findall(text) if kind == "param"]
    text = SPHINX.sub("", text)
    for section, entry in (GOOGLE, GOOGLE_ENTRY), (NUMPY, NUMPY_ENTRY):
        for body in section.findall(text):
            entries += entry.findall(textwrap.dedent(body))
        text = section.sub("", text)
    return text.strip(), {
        name.strip(): " ".join(said.split()) for names, said in entries for name in names.split(",")
    }
