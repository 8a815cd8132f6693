"""The CPU time and memory of `widthwise compare` at width 50 on tables of several sizes.

python -m benchmarks.sizes TABLES OUT boston power protein:1000 protein

TABLES holds NAME.csv, with the target last. NAME:ROWS takes a random sample. OUT must be new, or the times
are those of resuming. An option such as --max-iterations=150 is passed on to the command.
"""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.common import add_row

if __name__ == "__main__":
    tables, out, rows = Path(sys.argv[1]), Path(sys.argv[2]), list[dict[str, Any]]()
    out.mkdir(parents=True, exist_ok=True)
    options = [word for word in sys.argv[3:] if word.startswith("--")]
    for case in (word for word in sys.argv[3:] if word not in options):
        name, _, count = case.partition(":")
        table, folder = pd.read_csv(tables / f"{name}.csv"), out / f"{name}{count}"
        table = table.sample(int(count), random_state=0) if count else table
        table.to_csv(file := folder.with_suffix(".csv"), index=False)
        flags = ["--target", table.columns[-1], "--widths", "50", "--out", folder, *options]
        with subprocess.Popen([sys.executable, "-m", "widthwise", "compare", file, *flags]) as child:
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"The comparison of {case} failed.")
        used = {"cpu_seconds": usage.ru_utime + usage.ru_stime, "peak_mb": usage.ru_maxrss / 1024}
        add_row(rows, {"table": name, "rows": len(table)} | used, "sizes")
