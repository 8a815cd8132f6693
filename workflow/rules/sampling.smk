# Datasets and posteriors. Rules declare receipts: Snakemake never deletes what took long to make.


rule datasets:
    output:
        receipt_of(STORE.datasets("{source}", "{span}")),
    log:
        STORE.block("{source}", "{span}").log("datasets"),
    wildcard_constraints:
        source=r"(?![^/]*_splits_[0-9a-f]+/)[^/]+",
    localrule: True
    conda:
        CPU_ENV
    params:
        results=results_folder,
        source=source_settings,
    shell:
        "exec python -m widthwise job --results {params.results:q} --log {log:q} "
        "datasets {params.source:q} {wildcards.span}"


rule table:
    output:
        receipt_of(STORE.table("{table}")),
    log:
        STORE.table_log("{table}"),
    localrule: True  # compute nodes are often offline
    conda:
        PACKAGE_ENV
    params:
        results=results_folder,
        settings=table_settings,
    shell:
        "exec python -m widthwise job --results {params.results:q} --log {log:q} "
        "table {wildcards.table} {params.settings:q}"


rule splits:
    input:
        ancient(table_receipt),
    output:
        receipt_of(STORE.datasets("{source}", "{span}")),
    log:
        STORE.block("{source}", "{span}").log("splits"),
    wildcard_constraints:
        source=r"[^/]+_splits_[0-9a-f]+",
    localrule: splitting_is_small(SOURCES.values())
    conda:
        CPU_ENV
    resources:
        **requested(for_splitting),
    params:
        results=results_folder,
        source=source_settings,
    shell:
        "exec python -m widthwise job --results {params.results:q} --log {log:q} "
        "datasets {params.source:q} {wildcards.span}"


rule sample:
    input:
        ancient(block_datasets),
    output:
        BLOCK.receipt,
    log:
        BLOCK.log("sample"),
    wildcard_constraints:
        cell=cells_of_samplers(can_use_gpu=True),
    conda:
        SAMPLING_ENV
    threads: 1
    resources:
        **sampling_resources(for_sampling),
    params:
        results=results_folder,
        cell=cell_settings,
    shell:
        "exec python -m widthwise job --results {params.results:q} --log {log:q} "
        "sample {params.cell:q} {wildcards.span} --device {resources.device} "
        "--checkpoint-every {resources.checkpoint_seconds} --threads {threads}"


use rule sample as sample_on_cpu with:
    wildcard_constraints:
        cell=unbatched(SAMPLING, cells_of_samplers(can_use_gpu=False)),
    conda:
        CPU_ENV


if SAMPLES_LOCALLY:

    localrules:
        sample_on_cpu,


for pack in PACKS:

    rule:
        name:
            pack.name
        input:
            ancient(dataset_receipts_of(pack)),
        output:
            [STORE.block(cell.name, span).receipt for cell, span in pack.blocks],
        log:
            STORE.pack_log(pack.name),
        conda:
            SAMPLING_ENV
        threads: pack.threads
        resources:
            **sampling_resources(for_pack(pack)),
        params:
            results=results_folder,
            manifest=str(pack.write(manifest(pack.name))),
        shell:
            "exec python -m widthwise job --results {params.results:q} --log {log:q} "
            "pack {params.manifest:q} --device {resources.device} --engine {resources.engine} "
            "--checkpoint-every {resources.checkpoint_seconds} --threads {threads}"


for batch in BATCHES[SAMPLING]:

    rule:
        name:
            batch.name(SAMPLING)
        input:
            ancient(dataset_receipts_of(batch)),
        output:
            [STORE.block(cell.name, span).receipt for cell, span in batch.blocks],
        log:
            STORE.pack_log(batch.name(SAMPLING)),
        localrule: SAMPLES_LOCALLY
        conda:
            CPU_ENV
        resources:
            **sampling_resources(for_sampling_batch(batch)),
        params:
            results=results_folder,
            manifest=str(batch.write(manifest(batch.name(SAMPLING)))),
        shell:
            "exec python -m widthwise job --results {params.results:q} --log {log:q} "
            "pack {params.manifest:q} --checkpoint-every {resources.checkpoint_seconds}"
