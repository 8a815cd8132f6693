"""Does the gap close at thousands of units?"""

from widthwise.studies.outputs import Claim, Figure, one_per
from widthwise.studies.shared.declaring import (
    Subset,
)
from widthwise.studies.study import Study


class Wide(Study):
    name = "wide"
    section = Subset.model_construct(widths=[10, 50, 200, 1000, 5000], samplers=["collapsed"], keep_draws=150)
    can_infer = True
    figures = (
        Figure(
            "mismatch_wide",
            "width_curves",
            f"{__name__}.figure:draw",
            "Test NLL and MSE of the finite network minus those of its NNGP, on fewer datasets than the "
            "main sweep but out to thousands of units. Bands are one standard error over datasets.",
            one_per("prior"),
        ),
    )
    claims = (
        Claim(
            "gap_closes",
            "The gap closes with width",
            "the size of the gap at the widest width minus that at the best",
            sign=-1,
            compare=f"{__name__}.claims:gap_closes",
            fits_of=("wide", "widths"),
            number=3,
        ),
    )
