"""What a comparison found, and how that is put into words."""

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from widthwise.comparison.answer import Answer
from widthwise.fitting.fitted import Fitted, choose_model
from widthwise.models.likelihoods import Categorical
from widthwise.samplers.registry import sampler_named
from widthwise.wording import counted, listed

_ORIGINS = {
    "given": "{:g}",
    "inferred": "inferred by each model",
    "selected": "{:g} (selected)",
    "tuned": "{:g} (tuned for the NNGP)",
}
_NAMED_COLUMNS = 20
_LINE = 110
_KEY = (
    "A width is a network with that many hidden units, and the NNGP is their infinite-width limit. A plain "
    "one treats inputs alike, relevance learns which inputs matter, and directions learns combinations too."
)

Cells = tuple[list[str], dict[str, list[str]]]  # a table's heading, and each model's line


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. Printing it gives the terminal's report, and a notebook shows the page.

    Tables are in the target's units. The NNGP is the model `nngp`, and comes last of its depth.

    Attributes
    ----------
    answer : Answer
        It has the `model` to use, its `width`, the widths that it is `tied_with`, `network_wins`, `trusted`,
        the sentences `headline`, `margin`, `why` and `trust`, and the `table` of answer.csv.
    summary, splits, predictions, why, relevance, discounted : DataFrame
        The tables that the CSV files of these names hold.
    notes : list of str
        Remarks on the table and the fits. `cautions` has those that could make the answer mislead.
    run : dict
        What run.json holds.

    Examples
    --------
    >>> result = widthwise.compare(frame, target="price")
    >>> result.answer.network_wins, result.summary[["model", "nll"]]
    """

    summary: pd.DataFrame
    predictions: pd.DataFrame
    splits: pd.DataFrame  # the summary, split by split
    run: dict[str, Any]  # what run.json holds
    failures: dict[int, str]
    notes: list[str]
    cautions: list[str]  # those of the notes that could make the answer mislead
    answer: Answer
    relevance: pd.DataFrame  # each input's share, in each model that can tell inputs apart
    discounted: pd.DataFrame  # the rows that the NNGP takes for outliers, under Student-t noise
    models: dict[str, Fitted] = field(default_factory=dict, repr=False)  # fitted to every row, by name
    render: Callable[[], str] | None = field(default=None, repr=False)  # draws the report, for a notebook

    def model(self, width: float | str | None = None) -> Fitted:
        """Returns a model that was fitted to every row, and warns if its fit is doubtful.

        Parameters
        ----------
        width : float or str, optional
            The model's width, or its name in `summary`. `math.inf` is the NNGP. By default it is the
            recommended model.

        Examples
        --------
        >>> result.model().predict(new_rows)
        >>> result.model("nngp plain").predict(new_rows)
        """
        widths = {name: model.width for name, model in self.models.items()}
        rungs = {name: saved["rung"] for name, saved in self.run["models"].items()}
        model = self.models[choose_model(widths, self.answer.model if width is None else width, rungs)]
        model.warn_if_doubtful()
        return model

    @property
    def why(self) -> pd.DataFrame:
        """What each step up the ladder gains."""
        return self.answer.steps

    def _repr_html_(self) -> str | None:
        return self.render() if self.render else None

    def __str__(self) -> str:
        (heading, lines), answer = self.table_cells(), self.answer
        sizes = [max(map(len, column)) for column in zip(heading, *lines.values(), strict=True)]
        table = [
            "  ".join([cells[0].ljust(sizes[0]), *map(str.rjust, cells[1:], sizes[1:])])
            + ("  <- use" if name == answer.model else "")
            for name, cells in [("", heading), *lines.items()]
        ]
        title = (
            f"Errors in {self.run['target']!r} {self.scored_on}. Lower is better; NLL also judges error bars."
        )
        if self.are_classes:
            title = (
                f"Scores for {self.run['target']!r} {self.scored_on}. NLL is the log loss; lower is better."
            )
        title += " The folds of the training rows chose the model." if self.has_test_file else ""
        key = _KEY + (
            " With student, it also allows for outliers." if "student" in set(answer.table["rung"]) else ""
        )
        if len(depths := self.run["options"]["depths"]) > 1:
            key += f" A name without a depth has depth {depths[0]}, and each depth has its own NNGP."
        blocks = [[textwrap.fill(title, _LINE), textwrap.fill(key, _LINE)], table]
        for sentences in (
            [answer.headline, answer.margin, *answer.by_depth, answer.why, answer.trust],
            [f"Note: {c}" for c in self.cautions],
        ):
            blocks.append(
                [
                    textwrap.fill(each, _LINE, break_on_hyphens=False, subsequent_indent="  ")
                    for each in sentences
                ]
            )
        return "\n\n".join("\n".join(block) for block in blocks if block)

    @property
    def are_classes(self) -> bool:
        return self.run["likelihood"] == Categorical.name

    @property
    def has_test_file(self) -> bool:
        return self.run["scored_on"] == "test file"

    @property
    def scored_on(self) -> str:
        rows, options = len(self.run["rows"]["test"]), self.run["options"]
        if self.has_test_file:
            return f"at {counted(rows, 'test row')}"
        how = "later rows" if options["in_order"] else "held-out rows"
        folds = counted(self.run["folds"], "fold") + (f" by {options['group']!r}" if options["group"] else "")
        folds += f", {options['splits']} times" if options["splits"] > 1 else ""
        return f"at {rows:,} {how} ({folds})"

    def table_cells(self) -> Cells:
        lines = {}
        for row in self.summary.merge(
            self.answer.table.drop(columns=["width", "depth"]), "left", "model"
        ).itertuples():
            if math.isnan(row.mse):
                lines[row.model] = [row.model, "", "", "", "FAILED"]
                continue
            gap = f"{row.delta_nll:+.3f} ({row.delta_nll_low:+.3f} to {row.delta_nll_high:+.3f})"
            scores = (
                f"{row.accuracy:.1%}" if self.are_classes else f"{math.sqrt(row.mse):#.4g}".rstrip("."),
                "no sd" if math.isnan(row.nll) else f"{row.nll:.3f}",
                "" if row.width == math.inf or math.isnan(row.nll) else gap,
            )
            label = f"{row.model} ({row.rung})" if row.width == math.inf and pd.notna(row.rung) else row.model
            lines[row.model] = [label, *scores, "yes" if row.trusted else "NO"]
        return [
            "model",
            "accuracy" if self.are_classes else "RMSE",
            "NLL",
            "NLL minus the NNGP's (95%)",
            "trusted",
        ], lines

    def detail_cells(self, formats: dict[str, tuple[str, str]]) -> Cells:
        """Takes a heading and a format for some of the summary's columns, and leaves out empty ones."""
        known = self.summary.dropna(subset="nll").set_index("model")[list(formats)].dropna(axis=1, how="all")
        return ["model", *(formats[name][0] for name in known)], {
            model: [
                model,
                *("" if pd.isna(row[name]) else format(row[name], formats[name][1]) for name in known),
            ]
            for model, row in known.iterrows()
        }

    @property
    def facts(self) -> dict[str, str]:
        run, options = self.run, self.run["options"]
        prior = ", ".join(
            f"{name.replace('_', ' ')} {_ORIGINS[run['prior_origins'][name]].format(value)}"
            for name, value in run["prior"].items()
        )
        lengths = [
            f"width {width}, {length}"
            for width, settings in run["run_lengths"].items()
            if (length := sampler_named(options["sampler"]).describe(settings))
        ]
        scale = "standardised" if options["standardize"] else "unscaled"
        depths = listed(list(map(str, options["depths"] or [options["depth"]])), "and")
        layers = "one hidden layer" if depths == "1" else f"{depths} hidden layers"
        return {
            "Target": f"{run['target']!r}, column {run['target_column']}",
            "Inputs": _named(run["inputs"]),
            **({"Not used": _named(run["unused"])} if run["unused"] else {}),
            "Rows": f"{len(run['rows']['train']):,} in {counted(run['folds'], 'fold')}",
            "Seed": str(options["seed"]),
            "Networks": f"{options['activation']}, {layers}, sampled by {options['sampler']}",
            **({"Fits to every row": "; ".join(lengths)} if lengths else {}),
            "Prior": f"{options['prior']}: {prior}; on the {scale} data",
            "Likelihood": f"{run['likelihood']}, in the fits to every row",
        }


def _named(columns: list[str]) -> str:
    more = f" and {len(columns) - _NAMED_COLUMNS} more" if len(columns) > _NAMED_COLUMNS else ""
    return ", ".join(map(repr, columns[:_NAMED_COLUMNS])) + more
