"""The public names."""

from ._errors import ConfigError, Error, PluginError, UnknownToolError, WorkspaceError
from ._host import Host
from ._native import VERSION as __version__
from ._scope import Scope
from ._settings import Exec, Grants, Limits, Plugin
from ._tool_call import Files, ToolCall
from ._values import (
    Answer,
    ApprovalRequest,
    Change,
    FileChange,
    Image,
    Outcome,
    Progress,
    Tool,
    ToolList,
)

__all__ = [
    "Answer",
    "ApprovalRequest",
    "Change",
    "ConfigError",
    "Error",
    "Exec",
    "FileChange",
    "Files",
    "Grants",
    "Host",
    "Image",
    "Limits",
    "Outcome",
    "Plugin",
    "PluginError",
    "Progress",
    "Scope",
    "Tool",
    "ToolCall",
    "ToolList",
    "UnknownToolError",
    "WorkspaceError",
    "__version__",
]
