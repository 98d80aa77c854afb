"""A dbt plugin under which `dbt compile` gives the SQL that `dbt run` would.

Packages skip their look-ups unless flags.WHICH is "run" or "build", and compile to other SQL then.
"""

from argparse import Namespace
from pathlib import Path

import dbt.flags

compile_flags = dbt.flags.get_flag_obj


def run_flags() -> Namespace:
    flags = compile_flags()
    if flags.WHICH == "compile":
        flags.WHICH = "run"
    return flags


dbt.flags.get_flag_obj = run_flags
Path(__file__).with_suffix(".loaded").touch()
