"""Writing results so that they appear whole or not at all, and replace only their own kind."""

from effortful._output.files import whole_file, write_csv, write_json, write_netcdf
from effortful._output.folders import whole_folder
from effortful._output.ownership import is_results, require_writable

__all__ = [
    "is_results",
    "require_writable",
    "whole_file",
    "whole_folder",
    "write_csv",
    "write_json",
    "write_netcdf",
]
