"""What a run would do, for `--dry-run`."""

from collections.abc import Iterator, Sequence

from fsqs.benchmark.job import Job
from fsqs.benchmark.state import RunState
from fsqs.encoding.embedding import uncached


def preview(jobs: Sequence[Job], state: RunState) -> Iterator[str]:
    """Describe the cells that remain, and how much is left to embed."""
    for job in jobs:
        yield f"{job.pool.name}, {job.name}: {_work(job, state)}"
        for sitting in job.sittings:
            protocol = sitting.records[0].protocol
            yield f"  {protocol.describe()}, seed {protocol.seed}: {', '.join(h.name for h in sitting.heads)}"
    todo = sum(job.cells for job in jobs)
    yield f"Cells: {todo:,} to compute, {state.reused:,} finished, {len(state.gaps):,} that can't run."


def _work(job: Job, state: RunState) -> str:
    if job.training:
        return "trained" if state.folder and job.training.finished(job.model_path(state)) else "to be trained"
    if job.encoder is None:
        return "nothing to embed"
    if job.encoder.transductive:
        return "encoded afresh in each episode"
    missing = uncached(job.encoder, job.pool.inputs, job.rows())
    return job.encoder.describe_work(missing) if len(missing) else "nothing to embed; all is cached"
