"""A user's program, written against the first release. It must keep running as it stands."""

from dataclasses import dataclass

import numpy as np
import torch

import fsqs


@dataclass(frozen=True)
class Scaled(fsqs.Head):
    scale: float = 1.0

    def scores(self, task):
        doubled = fsqs.Task(2 * task.support, task.labels, 2 * task.query, task.ways)
        return -self.scale * torch.cdist(doubled.query, doubled.class_means())


@dataclass(frozen=True, eq=False)
class WeightedTask(fsqs.Task):
    weights: torch.Tensor


support, labels = torch.eye(3)[None], torch.arange(3)[None]
task = fsqs.Task(support, labels, support.flip(1), 3)
for head in (Scaled(), fsqs.head("proto"), fsqs.head("tp", epsilon=0.1), fsqs.head("l2+tim")):
    assert head.scores(task).argmax(2).tolist() == head.logits(task).argmax(2).tolist() == [[2, 1, 0]]
assert WeightedTask(support, labels, support, 3, torch.ones(3)).class_means().equal(support)
assert fsqs.Task.from_points(task.points, labels, 3).n_queries == 3
assert fsqs.DataRequest("rows.csv", None, 0, None, None, "body", "tag").text_column == "body"
assert fsqs.Traits(True, False, "a paper").kind == "transductive"
assert fsqs.Hardware("cpu", "fp32").torch_device().type == "cpu"
fsqs.check_head(Scaled(2.0))

classes = np.arange(90) % 3
vectors = np.eye(3)[classes] + np.random.default_rng(0).normal(0, 0.05, (90, 3))
results = fsqs.evaluate(vectors, classes, heads=[Scaled(), Scaled(2.0), fsqs.head("tp", epsilon=0.1)], episodes=3)
assert results.summary().accuracy.tolist() == [100] * 3
for name in ("Scaled", "Scaled #2", "TransportedPrototypes"):
    assert len(results.predictions(name)) == 3 * 45
assert results.cells[0].exam.episodes.query.shape == (3, 45)
assert fsqs.Results(results.cells[:1], results.gaps).summary().f1.tolist() == [100]
