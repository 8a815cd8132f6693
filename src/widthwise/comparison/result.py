"""What a comparison found, as files and as words."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from widthwise.samplers.diagnostics import MAX_RHAT, MIN_ESS
from widthwise.store.files import write_bytes

OUTPUT_FILES = ("summary.csv", "predictions.csv", "run.json")


@dataclass(frozen=True)
class Comparison:
    """Tables are in the target's units, and the NNGP is the row with width inf."""

    summary: pd.DataFrame
    predictions: pd.DataFrame
    run: dict[str, Any]  # the prior, the split, the run lengths and the versions
    failures: dict[int, str]
    notes: list[str]

    def write(self, folder: Path) -> None:
        tables = [t.assign(width=t["width"].map("{:g}".format)) for t in (self.summary, self.predictions)]
        texts = [
            *(table.to_csv(index=False) for table in tables),
            json.dumps(self.run, indent=1, default=lambda number: number.item()) + "\n",
        ]
        for name, text in zip(OUTPUT_FILES, texts, strict=True):
            write_bytes(folder / name, text.encode())

    def __str__(self) -> str:
        prior, rows = self.run["prior"], self.run["rows"]
        scale = "standardised" if self.run["options"]["standardize"] else "unscaled"
        chosen = ", ".join(
            f"{name.replace('_', ' ')} {value:g}" + " (selected)" * (self.run["options"][name] is None)
            for name, value in prior.items()
        )
        lines = [
            f"Target: {self.run['target']!r}, column {self.run['target_column']}.",
            "Rows: " + ", ".join(f"{len(numbers)} {part}" for part, numbers in rows.items()) + ".",
            f"Prior, on the {scale} data: {chosen}.",
            "",
            f"{'width':>6} {'NLL':>9} {'RMSE':>9} {'R-hat':>7} {'ESS':>7}  converged  log evidence",
            *map(self._table_line, self.summary.itertuples()),
            "",
        ]
        missed = [
            f"{w:g}" for w in self.summary["width"][~self.summary["converged"]] if w not in self.failures
        ]
        rule = f"R-hat <= {MAX_RHAT} and ESS >= {MIN_ESS}"
        if missed:
            longer = "--warmup and --draws" if self.run["options"]["sampler"] == "nuts" else "--max-sweeps"
            lines.append(
                f"Not converged at width {', '.join(missed)} (the rule is {rule}): those scores may not be "
                f"the posterior's. Run longer with {longer}."
            )
        elif not self.failures:
            lines.append(f"Every fit converged ({rule}).")
        lines += [f"Width {width} failed: {reason}." for width, reason in self.failures.items()]
        return "\n".join(lines + self.notes)

    def _table_line(self, row: Any) -> str:
        if row.width in self.failures:
            return f"{row.width:>6g} {'':>35}  FAILED"
        scores = f"{row.nll:>9.3f} {math.sqrt(row.mse):>9.4g}"
        verdict = "yes" if row.converged else "NO"
        evidence = "" if math.isnan(row.log_evidence) else f"{row.log_evidence:.2f}"
        evidence += "" if math.isnan(row.log_evidence_se) else f" +- {row.log_evidence_se:.2f}"
        if row.width == math.inf:
            return f"{'NNGP':>6} {scores} {'':>15}  {'exact':<9}  {evidence}"
        return f"{row.width:>6g} {scores} {row.rhat:>7.3f} {row.ess:>7.0f}  {verdict:<9}  {evidence}".rstrip()
