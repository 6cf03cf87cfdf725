"""Runs an AI agent's tools in a sandbox, with scopes, approvals, diffs and undo.

    with toolyard.Host("./repo") as host:
        print(host.call("search_files", {"pattern": "TODO"}).text)

The adapters are `toolyard.openai_agents`, `toolyard.pydantic_ai` and `toolyard.langchain`.
"""

# The command starts through this package too, and must not wait for asyncio and typing to load.
# So the public names are fetched at their first use.


def __getattr__(name: str) -> object:
    from importlib import import_module

    api = import_module("._api", __name__)
    if name != "__all__" and name not in api.__all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(api, name)
    return value


def __dir__() -> list[str]:
    from ._api import __all__ as names

    return sorted({*globals(), *names})
