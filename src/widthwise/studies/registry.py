"""Every study, in the order of their rows in the tables. To add one, write its record and list it here."""

from widthwise.studies.best_width import BestWidth
from widthwise.studies.controls import Controls
from widthwise.studies.data_likelihood import DataLikelihood
from widthwise.studies.filtered_data import FilteredData
from widthwise.studies.filtered_networks import FilteredNetworks
from widthwise.studies.gp_correspondence import GpCorrespondence
from widthwise.studies.heavy_tails import HeavyTails
from widthwise.studies.mismatch import Mismatch
from widthwise.studies.real_data import RealData
from widthwise.studies.spectra import Spectra
from widthwise.studies.study import Study
from widthwise.studies.wide import Wide
from widthwise.studies.widths import Widths

_RECORDS: list[Study] = [
    Widths(),
    DataLikelihood(),
    Spectra(),
    FilteredNetworks(),
    FilteredData(),
    Mismatch(),
    Wide(),
    RealData(),
    GpCorrespondence(),
    Controls(),
    BestWidth(),
    HeavyTails(),
]
STUDIES = {study.name: study for study in _RECORDS}
MAIN = _RECORDS[0].name  # the study that a config's top-level factors describe
SUMMARY_KINDS = {kind.name: kind for study in _RECORDS for kind in study.summary_kinds}
FIGURES = {figure.name: (study, figure) for study in _RECORDS for figure in study.figures}
CLAIMS = sorted((claim for study in _RECORDS for claim in study.claims), key=lambda claim: claim.number)
