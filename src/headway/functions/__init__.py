"""The built-in functions, one file per family. `builtin.py` holds what all of them do alike."""

from headway.functions.stored import gzip_finder
from headway.functions.table import Functions

__all__ = ["Functions", "gzip_finder"]
