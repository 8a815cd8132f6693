"""What in a table could make its held-out scores mislead. Every command shows these with its answer."""

from collections.abc import Iterator

import numpy as np

from widthwise.data.copies import copied_rows
from widthwise.data.scaling import is_constant
from widthwise.fitting.fitted import Fitted
from widthwise.remedies import Setting
from widthwise.tables.options import Options
from widthwise.tables.path import Job
from widthwise.tables.rows import Rows
from widthwise.tables.trust import FEW_ROWS

_NAMED = 5
_RARE = 2  # rows


def cautions(job: Job, model: Fitted) -> list[str]:
    of_test = _on_test_rows(job.rows, job.test, model) if job.test else ()
    return [*_on_noise(job), *_on_training_rows(job.rows, job.options, bool(job.test)), *of_test]


def _on_noise(job: Job) -> Iterator[str]:
    if job.options.chooses_likelihood and any(job.robust):
        where = (
            "" if all(job.robust) else f" in {sum(job.robust)} of the {len(job.robust)} sets of training rows"
        )
        yield (
            f"The residuals have heavy tails{where}, so the noise is Student-t{where and ' there'}, which "
            f"discounts outliers. {Setting('likelihood', 'gaussian')} turns that off."
        )


def _on_training_rows(rows: Rows, options: Options, has_test_file: bool) -> Iterator[str]:
    names, x, y = rows.layout.names[:-1], rows.values[:, :-1], rows.values[:, -1]
    if constant := [repr(name) for name, same in zip(names, is_constant(x), strict=True) if same]:
        named = ", ".join(constant[:_NAMED]) + (", ..." if len(constant) > _NAMED else "")
        yield f"An input that is the same in every training row has no effect: {named}."
    if not rows.are_classes and len(np.unique(y)) == 2:
        yield "The target has only two values. If they are classes, use `widthwise classify`."
    if len(y) < FEW_ROWS:
        return
    if rows.classes is not None:
        if rare := rows.classes[np.bincount(y.astype(int)) <= _RARE].tolist():
            yield (
                f"A class with only one or two rows can hardly be learned or scored: "
                f"{', '.join(map(repr, rare[:_NAMED]))}. If that is a slip of spelling, mend it."
            )
        for name in [name for name, column in _inputs(rows) if _gives_the_class(column, y)][:_NAMED]:
            yield (
                f"{name!r} alone gives the class of every row. If it is not known before the class is, give "
                f"{Setting('drop', [name])}."
            )
    if not (options.in_order or has_test_file or rows.groups is not None) and _follows_its_neighbours(rows):
        yield (
            "Neighbouring rows have similar targets, so random folds flatter a forecast. To score later rows "
            f"give {Setting('in_order', True)}, and to score new sites or subjects, {Setting('group')}."
        )


def _on_test_rows(rows: Rows, test: Rows, model: Fitted) -> Iterator[str]:
    yield from model.beyond_training(test.values[:, :-1])
    seen = {row.tobytes() for row in rows.values}
    is_copy = copied_rows(np.vstack([rows.values, test.values]))[len(rows.values) :]
    if copies := sum(row.tobytes() in seen for row in test.values[is_copy]):
        yield f"{copies:,} of the {len(is_copy):,} test rows are copies of training rows, so easy to predict."
    y = test.values[:, -1]
    if not rows.are_classes and len(y) > 1 and np.ptp(y) == 0:
        yield "The target is the same in every test row, so the test scores say little."


def _inputs(rows: Rows) -> Iterator[tuple[str, np.ndarray]]:
    """Yields each input as the file has it, with a category as its number."""
    layout = rows.layout
    for name in layout.inputs:
        columns = rows.values[:, layout.columns_of(name)]
        yield name, columns.argmax(axis=1) if name in layout.categories else columns[:, 0]


def _gives_the_class(column: np.ndarray, y: np.ndarray) -> bool:
    """Each of its values has one class, and either it has few values or each class has a range of its own."""
    pairs = np.unique(np.column_stack([column, y]), axis=0)
    stretches = 1 + np.count_nonzero(np.diff(pairs[:, 1]))
    is_simple = len(pairs) <= len(y) / 4 or stretches == len(np.unique(y))
    return len(pairs) == len(np.unique(column)) and is_simple


def _follows_its_neighbours(rows: Rows) -> bool:
    """A table that is merely sorted by its target does not count."""
    y = rows.values[:, -1]
    if rows.are_classes:
        changes = np.count_nonzero(np.diff(y))
        by_chance = (len(y) - 1) * (1 - np.sum((np.bincount(y.astype(int)) / len(y)) ** 2))
        likeness, is_sorted = 1 - changes / max(by_chance, 1), changes < len(np.unique(y))
    else:
        ranks = np.unique(y, return_inverse=True)[1]
        steps = np.diff(ranks)
        likeness = 1 - np.mean(steps**2.0) / (2 * ranks.var() or 1)
        is_sorted = (steps >= 0).all() or (steps <= 0).all()
    return bool(not is_sorted and likeness > max(0.5, 3.5 / len(y) ** 0.5))
