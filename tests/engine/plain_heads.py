"""Each head for one episode, in NumPy, straight from its formulas. S is [s, d], y is [s], and Q is [q, d]."""

import numpy as np
import ot
import torch
from scipy.spatial.distance import cdist
from scipy.special import softmax


def distances(left, right):
    return cdist(left, right, "sqeuclidean")


def l2(points):
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def one_hot(y):
    return np.eye(y.max() + 1)[y]


def means(points, weights):
    return weights.T @ points / weights.sum(0)[:, None]


def joint_means(S, y, Q, u):
    return means(np.vstack([S, Q]), np.vstack([one_hot(y), u]))


def centred(S, Q, transductive=True):
    mean = (np.vstack([S, Q]) if transductive else S).mean(0)
    return l2(S - mean), l2(Q - mean)


def standardized(S, Q, transductive=True):
    reference = np.vstack([S, Q]) if transductive else S
    scale = np.sqrt(reference.var(0) + 0.25 * reference.var(0).mean())
    return centred(S / scale, Q / scale, transductive)


def proto(S, y, Q):
    return -distances(Q, means(S, one_hot(y)))


def simpleshot(S, y, Q):
    S, Q = centred(S, Q, False)
    return proto(S, y, Q)


def matching(S, y, Q):
    S, Q = centred(S, Q, False)
    return np.log(softmax(5 * Q @ S.T, axis=1) @ one_hot(y))


def transported(S, Q):
    cost = distances(S, Q)
    plan = ot.sinkhorn(ot.unif(len(S)), ot.unif(len(Q)), cost / cost.max(), 0.05, numItermax=1000, warn=False)
    return plan / plan.sum(1, keepdims=True) @ Q


def tp(S, y, Q):
    return proto(transported(S, Q), y, Q)


def pt_map(S, y, Q, rounds=20):
    S, Q = (l2(np.sign(points) * np.abs(points) ** 0.5) for points in (S, Q))
    S, Q = l2(S - S.mean(0)), l2(Q - Q.mean(0))
    w = means(S, one_hot(y))

    def assign():
        columns = np.full(len(w), len(Q) / len(w))
        return ot.sinkhorn(np.ones(len(Q)), columns, distances(Q, w), 0.1, stopThr=1e-5, warn=False)

    for _ in range(rounds):
        w += 0.2 * (joint_means(S, y, Q, assign()) - w)
    return np.log(assign())


def propagation(S, y, Q):
    points = np.vstack(centred(S, Q))
    d = distances(points, points)
    scale = np.sqrt(np.sort(d)[:, 1:21].mean(1))
    W = np.exp(-8 * d / np.outer(scale, scale))
    np.fill_diagonal(W, 0)
    strongest = np.sort(W)[:, [-20]] <= W
    W *= strongest | strongest.T
    N = W / np.sqrt(np.outer(W.sum(1), W.sum(1)))
    Y = np.vstack([one_hot(y), np.zeros((len(Q), y.max() + 1))])
    return np.log(np.linalg.solve(np.eye(len(W)) - 0.7 * N, Y)[len(S) :])


def soft_kmeans(S, y, Q):
    S, Q = centred(S, Q)
    w = means(S, one_hot(y))
    for _ in range(10):
        w = joint_means(S, y, Q, softmax(-10 * distances(Q, w), axis=1))
    return -10 * distances(Q, w)


def bd_cspn(S, y, Q):
    S, Q = centred(S, Q)
    Q = l2(Q + S.mean(0) - Q.mean(0))
    points = np.vstack([S, Q])
    r = softmax(10 * points @ l2(means(S, one_hot(y))).T, axis=1)
    assigned = one_hot(np.concatenate([y, r[len(S) :].argmax(1)]))
    return 10 * Q @ l2(means(points, r * assigned)).T


def laplacianshot(S, y, Q):
    S, Q = centred(S, Q)
    W = np.eye(len(Q))[distances(Q, Q).argsort()[:, 1:3]].sum(1)
    logits = unary = proto(S, y, Q)
    for _ in range(20):
        logits = unary + 0.7 * W @ softmax(logits, axis=1)
    return logits


def paddle(S, y, Q):
    scale = np.ptp(np.vstack([S, Q]), axis=0)
    S, Q = S / scale, Q / scale
    logits = proto(S, y, Q) / 2
    for _ in range(100):
        u = softmax(logits, axis=1)
        logits = -distances(Q, joint_means(S, y, Q, u)) / 2 + np.log(u.mean(0))
    return logits


def fitted(S, y, Q, loss, temperature=5, rate=0.3, steps=100, adam=False):
    """Minimise loss(cross-entropy, the queries' probabilities) by autograd and torch's own optimisers."""
    w = torch.tensor(means(S, one_hot(y)), requires_grad=True)
    S, y, Q = map(torch.tensor, (S, y, Q))
    optimizer = torch.optim.Adam([w], rate) if adam else torch.optim.SGD([w], rate * len(w) / temperature**2, 0.9)

    def logits(points):
        return -temperature / 2 * (points[:, None] - w).square().sum(2)

    for _ in range(steps):
        optimizer.zero_grad()
        loss(torch.nn.functional.cross_entropy(logits(S), y), logits(Q).softmax(1)).backward()
        optimizer.step()
    return logits(Q).detach().numpy()


def H(p):
    return -(p * p.log()).sum(-1)


def tim_loss(ce, p):
    return 0.1 * ce - H(p.mean(0)) + 0.1 * H(p).mean()


def supervised(S, y, Q):
    return fitted(S, y, Q, lambda ce, p: ce, temperature=10, rate=1, steps=20)


def ce(S, y, Q):
    S, Q = standardized(S, Q, False)
    return supervised(S, y, Q)


def self_training(S, y, Q):
    S, Q = standardized(S, Q)
    return supervised(np.vstack([S, Q]), np.concatenate([y, supervised(S, y, Q).argmax(1)]), Q)


def regularized(loss, **settings):
    def head(S, y, Q):
        S, Q = standardized(S, Q)
        return fitted(S, y, Q, loss, **settings)

    return head


PLAIN = {
    "proto": proto,
    "simpleshot": simpleshot,
    "matching": matching,
    "ce": ce,
    "tp": tp,
    "pt-map": pt_map,
    "propagation": propagation,
    "soft-kmeans": soft_kmeans,
    "bd-cspn": bd_cspn,
    "laplacianshot": laplacianshot,
    "paddle": paddle,
    "self-training": self_training,
    "entropy": regularized(lambda ce, p: ce + H(p).mean(), temperature=15),
    "tim": regularized(tim_loss, rate=1),
    "alpha-tim": regularized(lambda ce, p: ce + ((p.mean(0) ** 7).sum() - (p**7).sum(1).mean()) / 6),
    "fisher-rao": regularized(lambda ce, p: ce + (p[:, None] * p).sqrt().sum((1, 2)).log().mean()),
    "tim(solver=adam, steps=200)": lambda S, y, Q: fitted(l2(S), y, l2(Q), tim_loss, 15, 1e-4, 200, adam=True),
    "transport+matching": lambda S, y, Q: matching(transported(S, Q), y, Q),
}
