# Scores, summaries, tables, figures and the page.


rule score:
    input:
        ancient(BLOCK.receipt),
        ancient(block_datasets),
    output:
        BLOCK.scores(SCORING_VERSION),
    log:
        BLOCK.log("score"),
    wildcard_constraints:
        cell=unbatched(SCORING, r"[^/]+"),
    localrule: SCORES_LOCALLY
    conda:
        CPU_ENV
    resources:
        **requested(for_scoring),
    params:
        results=results_folder,
        cell=cell_settings,
    shell:
        "exec python -m widthwise job --results {params.results:q} --log {log:q} "
        "score {params.cell:q} {wildcards.span}"


for batch in BATCHES[SCORING]:

    rule:
        name:
            batch.name(SCORING)
        input:
            ancient([STORE.block(cell.name, span).receipt for cell, span in batch.blocks]),
            ancient(dataset_receipts_of(batch)),
        output:
            [STORE.block(cell.name, span).scores(SCORING_VERSION) for cell, span in batch.blocks],
        log:
            STORE.pack_log(batch.name(SCORING)),
        localrule: SCORES_LOCALLY
        conda:
            CPU_ENV
        resources:
            **requested(for_scoring_batch(batch)),
        params:
            results=results_folder,
            manifest=str(batch.write(manifest(batch.name(SCORING)))),
        shell:
            "exec python -m widthwise job --results {params.results:q} --log {log:q} "
            "score-batch {params.manifest:q}"


rule summary:
    input:
        ancient(summary_inputs),
    output:
        STORE.summary("{folder}", "{summary}"),
    log:
        STORE.block("{folder}", "{summary}").log("summary"),
    localrule: summaries_are_small(SUMMARIES.values())
    conda:
        CPU_ENV
    resources:
        **requested(for_summary),
    params:
        results=results_folder,
        settings=summary_settings,
    shell:
        "exec python -m widthwise job --results {params.results:q} --log {log:q} "
        "summary {output:q} {params.settings:q}"


rule tables:
    input:
        SCORES,
        # Not ancient: Snakemake overlooks missing outputs below a job that it reruns, unless a path of
        # ordinary inputs leads from that job to here.
        RECEIPTS,
    output:
        [
            report(path, caption=caption_file(SCRATCH, caption), category="Tables")
            for path, caption in TABLE_CAPTIONS.items()
        ],
        RUN.stamp("tables", tables_version(CONFIG)),
    log:
        RUN.log("tables"),
    localrule: True
    conda:
        CPU_ENV
    params:
        results=results_folder,
        name=run_name,
        science=science,
    shell:
        "exec python -m widthwise job --results {params.results:q} --log {log:q} "
        "tables {params.name:q} {params.science:q}"


for figure in DRAWN:

    rule:
        name:
            figure
        input:
            TABLES,
            RUN.stamp("tables", tables_version(CONFIG)),
        output:
            [
                report(
                    path,
                    caption=caption_file(SCRATCH, FIGURES[figure][1].caption),
                    category="Figures",
                    subcategory=figure,
                    labels={"figure": path.stem, "format": path.suffix[1:]},
                )
                for path in figure_files(figure)
            ],
            FIGURE_STAMPS[figure],
        log:
            RUN.log(figure),
        localrule: True
        conda:
            CPU_ENV
        resources:
            drawing=1,
        params:
            results=results_folder,
            name=run_name,
            science=science,
            figure=figure,
        shell:
            "exec python -m widthwise job --results {params.results:q} --log {log:q} "
            "figure {params.name:q} {params.science:q} {params.figure}"


rule page:
    input:
        TABLES,
        list(FIGURE_STAMPS.values()),
    output:
        RUN.page,
        RUN.stamp("page", PAGE_VERSION),
    log:
        RUN.log("page"),
    localrule: True
    conda:
        PACKAGE_ENV
    params:
        results=results_folder,
        name=run_name,
        science=science,
    shell:
        "exec python -m widthwise job --results {params.results:q} --log {log:q} "
        "page {params.name:q} {params.science:q}"
