"""An exception for each way in which the library fails. Each holds the library's message."""


class Error(Exception):
    """The base of all the others."""


class ModelError(Error, ValueError):
    """The model, an override, or a module that was to be exported."""


class DataError(Error, ValueError):
    """A data file, a checkpoint or weights."""


class ArgumentError(Error, ValueError):
    """A wrong call."""


class OutOfMemoryError(Error, MemoryError):
    """Of the host, or of the GPU."""


class DeviceError(Error):
    """The back end is not there, or has failed."""


class RefusedError(Error, OSError):
    """The operating system refused something."""


# In the order of nt_status.
BY_STATUS = (
    Error,
    ModelError,
    DataError,
    ArgumentError,
    OutOfMemoryError,
    DeviceError,
    RefusedError,
)
