"""What the package raises. A tool that fails raises nothing: it gives an answer with `is_error`."""


class Error(Exception):
    """The base of toolyard's own exceptions. What the system refuses is an `OSError`."""


class ConfigError(Error, ValueError):
    """A setting, a rule, a name or a configuration file is wrong."""


class PluginError(Error):
    """A plugin cannot be loaded."""


class UnknownToolError(Error, LookupError):
    """The scope has no tool of this name."""


class WorkspaceError(Error):
    """The workspace or its history cannot be used or changed as asked."""
