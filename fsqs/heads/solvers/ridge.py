"""The linear algebra of the adaptive head, all on Gram matrices whose first S points are the support."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from fsqs.heads.gradient import CrossEntropy
from fsqs.heads.solvers.descent import label_objective, momentum_descent
from fsqs.heads.solvers.geometry import Span


def strength(evidence: Tensor) -> Tensor:
    """[B, K, Q] -> [B, 1, 1]: the mean of a query's best score, which doesn't grow with the classes."""
    return evidence.amax(1, keepdim=True).mean(2, keepdim=True).clamp_min(1e-9)


def normalized(evidence: Tensor) -> Tensor:
    """Scale an episode's scores to strength 1."""
    return evidence / strength(evidence)


class MeanGap:
    """The queries' mean minus the mean of the class means, in two parts.

    Skewed queries move their mean only *along* the differences between classes. What lies *across* them is
    sampling noise, or a shift of domain. Each part is kept as weights [B, 1, n] on the points.
    """

    def __init__(self, gram: Tensor, one_hot: Tensor) -> None:
        _, ways, self.labelled = one_hot.shape
        self.queries = gram.shape[1] - self.labelled
        self.gram = gram / gram.diagonal(dim1=1, dim2=2).mean(1).clamp_min(1e-20)[:, None, None]
        means = pad(one_hot / one_hot.sum(2, keepdim=True), (0, self.queries))
        centre = means.mean(1, keepdim=True)
        gap = pad(gram.new_full((self.queries,), 1 / self.queries), (self.labelled, 0)) - centre
        contrasts = means - centre
        inner = contrasts @ self.gram
        system = inner @ contrasts.mT + 1e-3 * torch.eye(ways, device=gram.device)
        self.along = torch.linalg.solve(system, inner @ gap.mT).mT @ contrasts
        self.across = gap - self.along

    def surprise(self) -> Tensor:
        """[B, 1, 1]: the squared length of the part across, over what sampling noise would give it."""
        length = (self.across @ self.gram * self.across).sum(2, keepdim=True)
        return length.clamp_min(0) / (1 / self.labelled + 1 / self.queries)

    def closed(self, across: Tensor, along: Tensor) -> Tensor:
        """[B, n, n]: the cosines after moving the support by these shares of each part, and centring again."""
        move = across * self.across + along * self.along
        sides = pad(move.new_ones(len(move), 1, self.labelled), (0, self.queries)) - self.labelled / move.shape[2]
        inner = move @ self.gram
        inner = inner + (inner * move).sum(2, keepdim=True) / 2 * sides
        gram = torch.baddbmm(self.gram, torch.cat([sides, inner], 1).mT, torch.cat([inner, sides], 1))
        # The floor keeps rounding, on a point that lands at the centre, from passing for a direction.
        scale = gram.diagonal(dim1=1, dim2=2).clamp_min(1e-3).rsqrt()
        return gram * scale[:, None] * scale[:, :, None]


class LeaveOneOut:
    """Ridge regression that predicts each query's label from all the other points' labels.

    With P = (G + ridge I)^-1, point j's weight in point i's prediction is -P_ij / P_ii. No query votes
    for itself, and the inverse plays down the directions in which all points vary.
    """

    def __init__(self, cosines: Tensor, one_hot: Tensor, ridge: Tensor) -> None:
        self.cosines, self.one_hot = cosines, one_hot
        _, self.ways, labelled = one_hot.shape
        identity = torch.eye(cosines.shape[1], device=cosines.device, dtype=cosines.dtype)
        factor = torch.linalg.cholesky(torch.addcmul(cosines, ridge, identity))
        inverse = torch.cholesky_inverse(factor)
        weights = (
            identity[:, labelled:] - inverse[..., labelled:] / inverse.diagonal(dim1=1, dim2=2)[:, None, labelled:]
        )
        targets = one_hot - 1 / self.ways
        self._from_support, self._among_queries = targets @ weights[:, :labelled], weights[:, labelled:]
        self.classifier = self._classifier_evidence()
        """[B, K, Q]: the softmax classifier of `ce`, fitted to these cosines."""

    @torch.no_grad()
    def _classifier_evidence(self) -> Tensor:
        labelled, (steps, rate, temperature, _) = self.one_hot.shape[2], CrossEntropy.momentum_recipe
        span = Span.of_gram(self.cosines[:, :labelled, :labelled].contiguous())
        weights = momentum_descent(span, *label_objective(self.one_hot), temperature, steps, rate)
        closeness = Span.of_gram(self.cosines).closeness(pad(weights, (0, self.cosines.shape[1] - labelled)))
        return normalized((closeness - closeness.mean(1, keepdim=True))[..., labelled:])

    def uniform(self) -> Tensor:
        """[B, K, Q]: assignments that hold no opinion."""
        return torch.full_like(self.classifier, 1 / self.ways)

    def evidence(self, assignments: Tensor, weight: Tensor | float = 1) -> Tensor:
        """[B, K, Q]: each query's scores, given the support's labels and the other queries' assignments."""
        return torch.baddbmm(self._from_support, weight * (assignments - 1 / self.ways), self._among_queries)

    def centroid_evidence(self, assignments: Tensor) -> Tensor:
        """[B, K, Q]: each query's closeness to the class means, which are taken without it."""
        members = torch.cat([self.one_hot, assignments], dim=2)
        inner = members @ self.cosines
        squared = (inner * members).sum(2, keepdim=True)
        inner, sizes = inner[..., -assignments.shape[2] :], members.sum(2, keepdim=True) - assignments
        closeness = (inner - assignments) / sizes - (squared - assignments * (2 * inner - assignments)) / sizes**2 / 2
        return normalized(closeness - closeness.mean(1, keepdim=True))
