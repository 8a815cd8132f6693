import gzip
import re

import numpy as np
import pandas as pd
import pytest
from harness import DISTRIBUTED, needs_data

from widthwise.data.benchmarks import BENCHMARKS, TableFacts
from widthwise.reader.columns import Reading, read_training

# Each upstream file, unchanged but for gzip, and a way to parse it that shares nothing with the reader.
UPSTREAM = {
    "boston": ("as-distributed/housing.data", np.loadtxt),
    "energy_heating": ("as-distributed/ENB2012_data.xlsx", lambda path: workbook(path, "Y2")),
    "energy_cooling": ("as-distributed/ENB2012_data.xlsx", lambda path: workbook(path, "Y1")),
    "sic97": ("as-distributed/sic_full.dat", lambda path: stations(path)),
    **{name: (f"uci/{name}.txt.gz", np.loadtxt) for name in ("concrete", "wine", "yacht")},
    **{name: (f"uci/{name}.txt.gz", np.loadtxt) for name in ("kin8nm", "power", "protein")},
    "naval": ("uci/naval.txt.gz", lambda path: np.loadtxt(path)[:, :17]),
}


def workbook(path, other_target):
    table = pd.read_excel(path, engine="openpyxl").dropna(how="all").dropna(how="all", axis=1)
    return table.drop(columns=other_target).to_numpy(float)


def stations(path):
    lines = [line for line in path.read_text().splitlines() if re.fullmatch(r"[-\d. ]+(,[-\d. ]+){3}", line)]
    return np.loadtxt(lines, delimiter=",")[:, 1:]


@needs_data
@pytest.mark.parametrize("name", BENCHMARKS)
def test_each_checksum_is_that_of_the_upstream_file(name, tmp_path):
    benchmark, (file, parse) = BENCHMARKS[name], UPSTREAM[name]
    upstream = DISTRIBUTED.parent / file
    assert TableFacts.of(parse(upstream)) == benchmark.facts

    content, downloaded = upstream.read_bytes(), tmp_path / benchmark.file
    downloaded.write_bytes(gzip.decompress(content) if file.endswith(".gz") else content)
    read = read_training(downloaded, Reading(benchmark.target, benchmark.drop))
    assert TableFacts.of(read.values) == benchmark.facts


def test_an_address_in_a_repository_names_a_commit():
    revisions = [table.url.split("/")[5] for table in BENCHMARKS.values() if "github" in table.url]
    assert revisions and all(re.fullmatch("[0-9a-f]{40}", revision) for revision in revisions)
