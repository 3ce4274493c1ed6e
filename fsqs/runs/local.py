"""Running jobs in this process."""

from collections.abc import Sequence
from pathlib import Path

from fsqs.datasets import open_encoder
from fsqs.encoding.encoder import Encoder
from fsqs.errors import FsqsError
from fsqs.naming import parse_name, with_settings
from fsqs.progress import progress
from fsqs.runs.cell import Cell
from fsqs.runs.ledger import Ledger
from fsqs.runs.plan import Job, Sitting
from fsqs.runs.work import Outcome, sit, vector_table


def run_locally(jobs: Sequence[Job], ledger: Ledger) -> None:
    """Train, embed and score, one job after another."""
    total = sum(len(sitting.heads) for job in jobs for sitting in job.sittings)
    with progress("Cells", total) as advance:
        for job in jobs:
            try:
                if job.training:
                    job.training.run(model_path(job, ledger))
                encoder = encoder_of(job, ledger)
                table = vector_table(job.pool, encoder, job.rows())
            except Exception as error:
                give_up(job, ledger, error)
                advance(sum(len(sitting.heads) for sitting in job.sittings))
                continue
            for sitting in job.sittings:
                try:
                    exam = sitting.exam.episodes, sitting.heads, sitting.records
                    outcomes = sit(job.pool, encoder, table, *exam, job.hardware)
                except Exception as error:
                    ledger.fail(sitting.request, sitting.heads, error)
                else:
                    keep(sitting, outcomes, ledger)
                advance(len(sitting.heads))


def model_path(job: Job, ledger: Ledger) -> Path:
    """Return where a suite's model is trained."""
    if ledger.folder is None:
        raise FsqsError("A suite that trains models needs --out, to keep them in.")
    return ledger.folder.path / "models" / job.model_folder


def encoder_of(job: Job, ledger: Ledger) -> Encoder | None:
    """Return the job's encoder. If it is a suite's model, that must be trained by now."""
    if job.training is None:
        return job.encoder
    name = with_settings(str(model_path(job, ledger)), parse_name(job.name)[1])
    return open_encoder(name, job.pool.inputs.modality, job.hardware)


def keep(sitting: Sitting, outcomes: Sequence[Outcome], ledger: Ledger) -> None:
    """Enter a sitting's outcomes in the ledger."""
    for head, outcome in zip(sitting.heads, outcomes, strict=True):
        if isinstance(outcome, Exception):
            ledger.add_gap(sitting.request, head, outcome)
        else:
            ledger.add(Cell(outcome[0], sitting.exam, outcome[1]))


def give_up(job: Job, ledger: Ledger, error: Exception) -> None:
    """Enter the failure of a whole job."""
    for sitting in job.sittings:
        ledger.fail(sitting.request, sitting.heads, error)
