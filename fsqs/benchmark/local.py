"""Running jobs in this process."""

from collections.abc import Sequence

from fsqs.benchmark.job import Job
from fsqs.benchmark.state import RunState
from fsqs.benchmark.work import score_heads, vector_table
from fsqs.system.progress import progress


def run_locally(jobs: Sequence[Job], state: RunState) -> None:
    """Train, embed and score, one job after another."""
    total = sum(job.cells for job in jobs)
    with progress("Cells", total) as advance:
        for job in jobs:
            try:
                if job.training:
                    job.training.run(job.model_path(state))
                encoder = job.ready_encoder(state)
                table = vector_table(job.pool, encoder, job.rows())
                if encoder and not job.keeps_encoder:
                    encoder.unload()
            except Exception as error:
                job.give_up(error, state)
                advance(job.cells)
                continue
            for evaluation in job.evaluations:
                try:
                    parts = evaluation.episode_set.episodes, evaluation.heads, evaluation.records
                    outcomes = score_heads(job.pool, encoder, table, *parts, job.hardware)
                except Exception as error:
                    evaluation.give_up(error, state)
                else:
                    evaluation.keep(outcomes, state)
                advance(len(evaluation.heads))
