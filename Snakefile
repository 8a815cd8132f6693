from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


report: "workflow/report/workflow.rst"


rule all:
    input:
        [RUN.stamp(figure, figure_version(CONFIG, figure)) for figure in FIGURES],
        [path for figure in FIGURES for path in figure_files(figure)],
        TABLES,


include: "workflow/rules/sampling.smk"
include: "workflow/rules/analysis.smk"


onstart:
    claim_run()
