"""Running jobs in this process."""

from collections.abc import Sequence

from fsqs.progress import progress
from fsqs.runs.job import Job
from fsqs.runs.ledger import Ledger
from fsqs.runs.work import sit, vector_table


def run_locally(jobs: Sequence[Job], ledger: Ledger) -> None:
    """Train, embed and score, one job after another."""
    total = sum(job.cells for job in jobs)
    with progress("Cells", total) as advance:
        for job in jobs:
            try:
                if job.training:
                    job.training.run(job.model_path(ledger))
                encoder = job.ready_encoder(ledger)
                table = vector_table(job.pool, encoder, job.rows())
            except Exception as error:
                job.give_up(error, ledger)
                advance(job.cells)
                continue
            for sitting in job.sittings:
                try:
                    exam = sitting.exam.episodes, sitting.heads, sitting.records
                    outcomes = sit(job.pool, encoder, table, *exam, job.hardware)
                except Exception as error:
                    sitting.give_up(error, ledger)
                else:
                    sitting.keep(outcomes, ledger)
                advance(len(sitting.heads))
