"""Running jobs in this process."""

from collections.abc import Sequence

from fsqs.benchmark.job import Job
from fsqs.benchmark.state import RunState
from fsqs.benchmark.work import sit, vector_table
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
            except Exception as error:
                job.give_up(error, state)
                advance(job.cells)
                continue
            for sitting in job.sittings:
                try:
                    exam = sitting.exam.episodes, sitting.heads, sitting.records
                    outcomes = sit(job.pool, encoder, table, *exam, job.hardware)
                except Exception as error:
                    sitting.give_up(error, state)
                else:
                    sitting.keep(outcomes, state)
                advance(len(sitting.heads))
