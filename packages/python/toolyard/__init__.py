"""Runs an AI agent's tools in a sandbox, with scopes, approvals, diffs and undo.

    with toolyard.Host("./repo") as host:
        print(host.call("search_files", {"pattern": "TODO"}).text)

The adapters are `toolyard.openai_agents`, `toolyard.pydantic_ai` and `toolyard.langchain`.
"""

# The command starts through this package too, and must not wait for asyncio and typing to load.
# So the public names are fetched at their first use.


def __getattr__(name: str) -> object:
    # `from . import _native` asks here before it imports.
    if name[:1].isupper() or name in ("__all__", "__version__"):
        from . import _api

        if name == "__all__" or name in _api.__all__:
            globals()[name] = value = getattr(_api, name)
            return value
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    from ._api import __all__ as names

    return sorted({*globals(), *names})
