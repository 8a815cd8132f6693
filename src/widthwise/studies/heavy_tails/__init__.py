"""Do heavier tails on the output weights let a wide network keep a narrow one's gain?"""

from widthwise.cells.design import Design
from widthwise.cells.factors import PRIOR
from widthwise.models.priors import GaussianPrior, StudentPrior
from widthwise.studies.outputs import Claim, Figure, one_per
from widthwise.studies.shared.declaring import Subset
from widthwise.studies.study import Study


class HeavyTails(Study):
    name = "heavy_tails"
    section = Subset.model_construct(widths=[10, 50, 200], samplers=["hmc"], datasets=20)
    follows = (PRIOR.key,)
    figures = (
        Figure(
            "heavy_tails",
            "width_curves",
            f"{__name__}.figure:draw",
            "Test NLL and MSE of the finite network minus those of its NNGP, with Gaussian output weights "
            "and with Student-t ones of the same variance. Both have the same NNGP. Bands are one standard "
            "error over datasets.",
            one_per("prior"),
            spans=(PRIOR.key,),
        ),
    )
    claims = (
        Claim(
            "heavy_tails_help",
            "Where a narrow network wins, heavy tails improve a wide one",
            "NLL under Student-t output weights minus that under Gaussian ones, at the widest width",
            sign=-1,
            compare=f"{__name__}.claims:heavy_tails_help",
            fits_of=(name,),
            number=13,
            ours=True,
        ),
        Claim(
            "heavy_tails_keep_the_gain",
            "With heavy tails, a wide network keeps most of a narrow one's gain",
            "the widest Student-t network's gap in NLL, minus half that of the narrowest Gaussian one",
            sign=-1,
            compare=f"{__name__}.claims:heavy_tails_keep_the_gain",
            fits_of=(name,),
            number=14,
            ours=True,
        ),
    )

    def design(self, config: Design) -> Design:
        return super().design(config).model_copy(update={PRIOR.key: [GaussianPrior.name, StudentPrior.name]})
