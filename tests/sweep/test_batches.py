"""Batches: which blocks share a job on a CPU, and that sharing changes no number and repeats no work."""

import pandas as pd
from harness import ROOT, Project

from widthwise.sweep.batches import FEWEST_CELLS, SAMPLING, SCORING
from widthwise.sweep.loading import load_config
from widthwise.sweep.monitor.plan import Plan

MANY = {"widths": list(range(6, 6 + FEWEST_CELLS // 2)), "weight_variances": [1, 2], "datasets": 2}


def test_the_laptop_preset_does_each_block_once_in_few_jobs(store):
    plan = Plan.of(load_config(ROOT, [("test", {"preset": "laptop"})]), store)
    blocks = sorted((block.cell.name, block.span) for block in plan.blocks)
    for stage, most in [(SAMPLING, 100), (SCORING, 50)]:
        jobs = plan.jobs(stage)
        assert len(jobs) <= most
        assert sorted((cell.name, span) for job in jobs for cell, span in job.blocks) == blocks
        # Baselines are shared by a dataset's number, which is sound only within one source.
        assert all(len({cell.source for cell, _ in job.blocks}) == 1 for job in jobs)
    assert all(len({cell.sampler for cell, _ in job.blocks}) == 1 for job in plan.jobs(SAMPLING))


def test_a_batched_sweep_gives_the_rows_of_its_slices_and_is_extended_like_any_other(tmp_path):
    whole = Project(tmp_path / "whole", **MANY)
    planned = whole.snakemake("--dry-run")
    assert "sample_batch_" in planned and "score_batch_" in planned
    assert "sample_on_cpu" not in planned
    assert "sample_batch_" not in whole.snakemake("--dry-run", "--until", "sample_on_cpu")
    whole.snakemake("--until", "tables")

    part = Project(tmp_path / "part", **MANY | {"widths": [9], "weight_variances": [2]})
    assert "_batch_" not in part.snakemake("--dry-run")
    part.snakemake("--until", "tables")
    shared = whole.table().query("width == 9 and weight_variance == 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(shared, part.table(), check_exact=True)

    before = whole.written()
    whole.configure(widths=[*MANY["widths"], 30])
    whole.snakemake("--until", "tables")
    after = whole.written()
    for stage in ("sampled", "scored"):
        assert before[stage].items() < after[stage].items()
        assert len(after[stage]) == len(before[stage]) + 2
