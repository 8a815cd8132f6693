"""The version of each cheap stage: a hash of its code and of all that it is made from.

It is part of the stage's output paths, so a change is noticed even without Snakemake's metadata.
"""

import json

from widthwise.hashing import digest
from widthwise.sweep.cells import METHOD_VERSIONS
from widthwise.sweep.fingerprint import fingerprint
from widthwise.sweep.schema import Science


def scoring_version() -> str:
    return fingerprint("jobs.score")


def tables_version(config: Science) -> str:
    settings = json.dumps(config.science())  # as text, since the generators' order is the figures' order
    return digest([settings, METHOD_VERSIONS, scoring_version(), fingerprint("jobs.tables")])[:12]


def figure_version(config: Science, figure: str) -> str:
    return digest([tables_version(config), fingerprint("jobs.figure", f"figures.{figure}")])[:12]
