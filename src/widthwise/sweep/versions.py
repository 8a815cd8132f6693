"""The version of each cheap stage: a hash of its code and of all that it is made from.

It is part of the stage's output paths, so a change is noticed even without Snakemake's metadata.
"""

import json

from widthwise.hashing import digest
from widthwise.sweep.cells import METHOD_VERSIONS
from widthwise.sweep.fingerprint import fingerprint
from widthwise.sweep.schema import Science

_SUMMARIES = ("data_likelihood", "prior_spectrum", "posterior_spectrum", "function_draws", "layers")


def scoring_version() -> str:
    return fingerprint("jobs.score")


def summary_version(kind: str) -> str:
    return fingerprint("jobs.summary", f"summaries.{kind}")


def tables_version(config: Science) -> str:
    settings = json.dumps(config.science())  # as text, since the generators' order is the figures' order
    code = [scoring_version(), *map(summary_version, _SUMMARIES), fingerprint("jobs.tables")]
    return digest([settings, METHOD_VERSIONS, code])[:12]


def figure_version(config: Science, figure: str) -> str:
    return digest([tables_version(config), fingerprint("jobs.figure", f"figures.{figure}")])[:12]
