"""The `real_data` section of the config."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from widthwise.cells.design import overriding
from widthwise.data.benchmarks import BENCHMARKS, PAPERS_TABLES, TableFacts
from widthwise.data.generators import GENERATORS
from widthwise.errors import suggest
from widthwise.fields import Count, OrNull, Positive, Section, Whole, check_known, rule, whole

_Overrides: Any = overriding("activations", "widths", "samplers", "keep_draws", "priors")


class OwnTable(Section):
    name: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,39}$")
    file: str
    target: str
    drop: list[str] = Field(default_factory=list)
    drop_missing: bool = False
    keep_copies: bool = False
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    header: Annotated[Whole, Field(ge=0)] | None = None
    categorical: list[str] = Field(default_factory=list)
    encoding: str | None = None
    missing: list[str | float] = Field(default_factory=list)
    literal: list[str | float] = Field(default_factory=list)


def _table_entry(entry: Any) -> Any:
    """An entry is checked here, since Pydantic would report on the wrong branch of the union."""
    if isinstance(entry, str):
        return check_known(entry, BENCHMARKS)
    if not isinstance(entry, dict):
        return entry
    for key in entry.keys() - OwnTable.model_fields.keys():
        raise ValueError(f"{key} is not a known key; {suggest(str(key), OwnTable.model_fields)}")
    if entry.get("name") in (*GENERATORS, *PAPERS_TABLES):
        raise ValueError(f"the name {entry['name']} is taken; choose another")
    try:
        return OwnTable(**entry)
    except ValidationError as error:
        raise ValueError(
            f"mend its {error.errors()[0]['loc'][0]}, as in {{name: houses, file: houses.csv, target: price, "
            "drop: [id]}; a name is a letter, then letters, digits, dashes or underscores"
        ) from None


class RealDataSection(_Overrides):
    tables: list[Annotated[str | OwnTable, BeforeValidator(_table_entry)]] = rule(
        "give a list of names, or of entries such as {name: houses, file: houses.csv, target: price}",
        default=PAPERS_TABLES,
        min_length=1,
    )
    splits: Whole = whole(1, 100, default=5)
    splits_of: dict[str, Annotated[Count, Field(le=100)]] = rule(
        "give some tables a number of splits of their own, from 1 to 100, as in {boston: 20}", default={}
    )
    student_noise: list[str] = rule("give a list of the tables' names, as in [boston]", default=[])
    standard_splits: bool = rule("give true or false", default=False)
    select_by: Literal["mse", "nll", "infer"] = rule("choose from mse, nll, infer", default="infer")
    input_scaling: Literal["none", "fan_in"] = rule("choose from none, fan_in", default="none")
    minutes_a_fit: OrNull[Positive] = rule("give a number of minutes above 0, or null", default=None)
    # The study fills these in for the user's own tables, when it has read them.
    facts: dict[str, TableFacts] = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)

    @property
    def by_name(self) -> dict[str, str | OwnTable]:
        return {table if isinstance(table, str) else table.name: table for table in self.tables}

    @model_validator(mode="after")
    def _names_differ(self) -> "RealDataSection":
        if len(self.by_name) < len(self.tables):
            raise ValueError("give each table its own name")
        for key in ("splits_of", "student_noise"):
            for name in set(getattr(self, key)) - self.by_name.keys() - BENCHMARKS.keys():
                raise ValueError(f"{key} names {name}, which is no table; {suggest(name, self.by_name)}")
        if self.student_noise and self.select_by != "infer":
            raise ValueError(
                "student_noise needs select_by: infer, since the paper's grid is for Gaussian noise"
            )
        return self
