"""From a file as people save it to a typed data frame, with notes on whatever had to be interpreted."""

from paribus._data.files.reader import Declared, read_file

__all__ = ["Declared", "read_file"]
