"""Fit the weights of `fsqs/classifier/threshold.py` on files drawn from development rows, and print them.

python -m benchmarks.fitting.fit_threshold
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import fsqs
from benchmarks.labelling.jobs import Job, Rows, load_jobs, mixed, rows_of
from benchmarks.labelling.quality import correlations
from fsqs.classifier.comparison import Survey
from fsqs.classifier.familiarity import Familiarity
from fsqs.classifier.threshold import Pulls, Signs, pulls_of, signs_of

DRAWS = {"names": 2, "1": 2, "2": 2, "5": 6, "15": 2, "written": 2, "fair": 2, "suggested": 2}
"""By how the examples come about: a number is so many of each class."""
FALSE_ALARMS = 0.04
"""The share of files without unknown rows in which some may be found. Written examples don't count."""


@dataclass(frozen=True)
class File:
    job: str
    kind: str
    survey: Survey
    is_unknown: np.ndarray

    def correlation(self, threshold: float) -> float:
        return np.interp(threshold, np.sort(self.survey.values)[1:], correlations(-self.survey.values, self.is_unknown))


def other_job(dataset: str, encoder: str, domain: str = "", named: bool = True) -> Job:
    """Take six rows of each class as the source of examples, and the rest as traffic."""
    rows = rows_of(fsqs.load_dataset(dataset), encoder, domain)
    classes = [name for name in np.unique(rows.labels).tolist() if name != "oos" and len(rows.of([name])) >= 12]
    random = np.random.default_rng(0)
    first = np.concatenate([random.permutation(np.flatnonzero(rows.labels == name))[:6] for name in classes])
    texts = [name.replace("_", " ") for name in classes]
    names = dict(zip(classes, fsqs.embed(texts, encoder), strict=True)) if named else None
    rest = rows[np.delete(np.arange(len(rows)), first)]
    return Job(f"{dataset}, {encoder}", rows[first], rest.of(classes), rest.of(["oos"]), names)


def development_jobs() -> list[Job]:
    jobs = load_jobs(development=True)
    clinc = next(job for job in jobs if job.name == "clinc150")
    return [
        *jobs,
        replace(clinc, name="clinc150, hidden classes", outside=clinc.outside[:0]),
        other_job("clinc150(split=val, per_class=0)", "mpnet"),
        other_job("clinc150(split=val, per_class=0)", "roberta-base", named=False),
        other_job("massive(split=dev, per_class=0)", "minilm-multilingual", "de-DE"),
        other_job("cifar100-c(split=val, per_class=60)", "resnet-50(image_size=96)", "speckle_noise-2", named=False),
    ]


def examples_and_rows(job: Job, kind: str, random: np.random.Generator) -> tuple[Rows, Rows]:
    rows = job.traffic(random.choice([80, 400, 1000, 1000]), random)
    if kind == "written":  # the examples of a class are more like each other than its rows are
        parts = [job.train.of([name]) for name in job.classes]
        parts = [part[random.permutation(len(part))[:20]] for part in parts]
        parts = [part[np.argsort(-normalize(part.vectors) @ part.vectors[0])[:6]] for part in parts]
        return sum(parts[1:], parts[0]), rows
    if kind in ("fair", "suggested"):
        count = min(3 * len(job.classes), len(rows) // 3)
        chosen = np.arange(count) if kind == "fair" else fsqs.FewShotClassifier().suggest(rows.vectors, count)
        return rows[chosen], rows[np.delete(np.arange(len(rows)), chosen)].of(rows.labels[chosen])
    return job.examples(1 if kind == "names" else int(kind), random), rows


def files_of(job: Job, kind: str, random: np.random.Generator) -> Iterator[File]:
    """Yield a file whose rows all fit, and then one with unknown rows. A third of the jobs keep only a few classes."""
    known, unknown = job.with_unknown(random)
    if random.random() < 1 / 3:
        kept = random.permutation(known.classes)[: random.choice([2, 3, 5, 10, 20])]
        known = replace(known, train=known.train.of(kept), test=known.test.of(kept))
    labelled, clean = examples_and_rows(known, kind, random)
    if len(set(labelled.labels)) < 2 or len(clean) < 25 or (kind == "names" and not job.names):
        return
    examples = known.fit(labelled)._examples()
    if kind == "names":
        examples = examples.select(examples.labels < 0)
    for rows in (clean, mixed(clean, unknown, random.choice([0.15, 0.3, 0.3, 0.5]))):
        familiarity = Familiarity.among(examples, rows.vectors)
        if len(familiarity.sample):
            origins = (familiarity.sample @ familiarity.references.placed(rows.vectors).T).argmax(1)
            yield File(job.name, kind, Survey.of(familiarity), ~np.isin(rows.labels[origins], known.classes))


def fit_signs(files: list[File]) -> Signs:
    signs = np.array([signs_of(file.survey)[1:] for file in files])
    truth, written = np.array([(file.is_unknown.any(), file.kind == "written") for file in files]).T
    model = LogisticRegression(C=3).fit(signs / signs.std(0), truth, np.where(written, 0.5, 1))
    weights = (model.coef_[0] / signs.std(0)).round(1)
    bar = np.quantile(signs[~truth & ~written] @ weights, 1 - FALSE_ALARMS)
    return Signs(-round(float(bar), 1), *weights.tolist())


def fit_pulls(files: list[File]) -> Pulls:
    """Maximise the mean Matthews correlation."""
    placed = [(file, *pulls_of(file.survey)) for file in files if file.is_unknown.any()]

    def loss(weights: np.ndarray) -> float:
        return -np.mean([file.correlation(split + weights @ pulls) for file, split, pulls in placed])

    return Pulls(
        *minimize(loss, np.zeros(len(Pulls._fields)), method="Powell", options={"xtol": 0.02}).x.round(2).tolist()
    )


def draw_files() -> list[File]:
    files = []
    for (number, job), (place, kind) in product(enumerate(development_jobs()), enumerate(DRAWS)):
        for draw in range(DRAWS[kind]):
            files += files_of(job, kind, np.random.default_rng([number, place, draw]))
    return files


def main() -> None:
    files = draw_files()
    signs = fit_signs(files)
    print(signs, fit_pulls(files), sep="\n")
    found = [(file.kind, file.is_unknown.any(), np.dot(signs, signs_of(file.survey)) > 0) for file in files]
    table = pd.DataFrame(found, columns=["examples", "has unknown rows", "found"])
    print(table.pivot_table("found", "examples", "has unknown rows").round(2))


if __name__ == "__main__":
    main()
