"""The regimes of real jobs: their counts, their refusals, and that none gives an answer away."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st

import fsqs
from fsqs.benchmark.metrics import class_counts
from fsqs.data.joining import joined
from fsqs.data.vectors import vector_pool
from tests.toy import blobs

REGIMES = {
    "all": {"ways": "all", "queries": 3},
    "present": {"ways": 8, "present": 2},
    "zipf": {"zipf": 1.0},
    "rare": {"rare": 0.05},
    "unknown": {"unknown": 0.5},
    "set aside": {"unknown": 0.2, "unknown_classes": [0]},
    "support imbalance": {"support_imbalance": 0.5},
    "noise": {"label_noise": 0.2},
    "one against the rest": {"one_vs_rest": True},
    "names alone": {"shots": 0, "unknown": 0.3},
    "together": {"present": 3, "imbalance": 1, "unknown": 0.3, "support_imbalance": 1, "label_noise": 0.1},
}


def pool_of(classes=10, rows=60, domains=1, seed=0):
    """Every item in every domain, and a few items under two labels."""
    identities = np.tile(np.arange(classes * rows), domains)
    labels = identities // rows
    identities[np.random.default_rng(seed).integers(len(labels), size=5)] = np.arange(5)
    where = np.repeat(np.arange(domains), classes * rows) if domains > 1 else None
    return vector_pool("toy", np.arange(len(labels))[:, None], labels, where, identities)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    seed=st.integers(0, 99),
    ways=st.integers(3, 6),
    shots=st.integers(2, 4),
    queries=st.integers(1, 8),
    shift=st.booleans(),
    present=st.sampled_from([None, 2, 3]),
    skew=st.sampled_from([{}, {"imbalance": 0.5}, {"zipf": 1.0}, {"rare": 0.1}]),
    unknown=st.sampled_from([0, 0.2, 0.5]),
    unknown_classes=st.sampled_from([(), (9,)]),
    support_imbalance=st.sampled_from([None, 0.5]),
    label_noise=st.sampled_from([0, 0.3]),
)
def test_every_episode_keeps_its_counts_and_no_item_is_twice(skew, **protocol):
    pool, ways, queries = pool_of(domains=2, seed=protocol["seed"]), protocol["ways"], protocol["queries"]
    drawn = fsqs.draw_episodes(pool, episodes=5, **protocol, **skew)
    present, known = protocol["present"] or ways, drawn.query_labels >= 0
    for items in pool.identities[np.hstack([drawn.support, drawn.query])]:
        assert len(set(items)) == len(items)

    sizes = class_counts(drawn.support_labels, ways)
    assert (sizes >= 1).all()
    assert (sizes.sum(1) == ways * protocol["shots"]).all()
    assert protocol["support_imbalance"] or protocol["label_noise"] or (sizes == protocol["shots"]).all()
    wrong = pool.labels[drawn.support] != np.take_along_axis(drawn.classes, drawn.support_labels, 1)
    assert (wrong.sum(1) == round(protocol["label_noise"] * ways * protocol["shots"])).all()

    counts = -np.sort(-class_counts(drawn.query_labels, ways))
    if "imbalance" in skew:
        assert (counts.sum(1) == present * queries).all()
    elif "zipf" in skew:
        assert (counts[:, :present] == [max(1, round(queries / rank)) for rank in range(1, present + 1)]).all()
    else:
        assert (counts[:, : present - 1] == queries).all()
        assert (counts[:, present - 1] == (max(1, round((present - 1) * queries / 9)) if skew else queries)).all()
    assert ("imbalance" in skew and not protocol["present"]) or ((counts > 0).sum(1) == present).all()
    assert (pool.labels[drawn.query] == np.take_along_axis(drawn.classes, drawn.query_labels, 1))[known].all()

    assert (abs((~known).sum(1) - protocol["unknown"] * known.shape[1]) <= 1).all()
    for classes, rows, is_known in zip(drawn.classes, drawn.query, known, strict=True):
        strangers = set(pool.labels[rows[~is_known]])
        assert strangers.isdisjoint(classes)
        assert not protocol["unknown_classes"] or (strangers <= {9} and 9 not in classes)
    assert (pool.domains[drawn.query] == drawn.domains[:, [1]]).all()


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(ways=st.integers(2, 8), shots=st.integers(1, 3), share=st.floats(0.1, 0.9))
def test_wrong_labels_leave_the_rows_and_every_class(ways, shots, share):
    assume(round(share * ways * shots) >= (2 if shots == 1 else 1))
    shape = {"ways": ways, "shots": shots, "episodes": 8}
    clean, noisy = (fsqs.draw_episodes(pool_of(), **shape, label_noise=noise) for noise in (0, share))
    np.testing.assert_equal([clean.support, clean.query], [noisy.support, noisy.query])
    assert ((clean.support_labels != noisy.support_labels).sum(1) == round(share * ways * shots)).all()
    assert class_counts(noisy.support_labels, ways).all()


def test_the_published_protocols():
    paddle = fsqs.draw_episodes(pool_of(20), ways=20, present=5, episodes=200)
    counts = class_counts(paddle.query_labels, 20)
    assert set(counts.ravel()) == {0, 15}
    assert paddle.query.shape[1] == 75
    assert (counts > 0).mean(0).min() > 0.15
    oslo = fsqs.draw_episodes(pool := pool_of(20), unknown=0.5, episodes=9)
    for rows in oslo.query:
        assert sorted(np.unique(pool.labels[rows], return_counts=True)[1]) == [15] * 10


def test_one_against_the_rest_pools_the_other_classes():
    pool = pool_of()
    drawn = fsqs.draw_episodes(pool, one_vs_rest=True, rare=0.02, shots=3, queries=490, episodes=40)
    assert 10 < (drawn.classes[:, 0] == 10).sum() < 30
    for classes, support, labels, query, truth in zip(
        *map(drawn.arrays().get, ["classes", *list(drawn.arrays())[:4]]), strict=True
    ):
        single, slot = classes.min(), classes.argmin()
        assert ((pool.labels[support] == single) == (labels == slot)).all()
        assert ((pool.labels[query] == single) == (truth == slot)).all()
        assert ((truth == slot).sum(), len(truth)) == (10, 500)
        assert len(set(pool.labels[query]) - set(pool.labels[support])) >= 6


def test_all_ways_are_the_eligible_classes():
    vectors, labels = blobs()
    small = {"drop_small_classes": True, "episodes": 1, "heads": "proto"}
    assert fsqs.evaluate(vectors[30:], labels[30:], ways="all", **small).summary().ways[0] == 7
    assert fsqs.draw_episodes(pool_of(), ways="all", unknown=0.1, unknown_classes=[3], episodes=1).ways == 9


def test_sampled_episodes_take_each_side_from_its_split():
    support, query = pool_of(rows=6, domains=2), pool_of(rows=30, domains=2)
    pool = joined(support, query)
    for shift in (False, True):
        drawn = fsqs.draw_episodes(pool, support_split="a", query_split="b", shots=4, shift=shift, episodes=30)
        assert drawn.support.max() < len(support) <= drawn.query.min()
        assert ((pool.domains[drawn.support[:, 0]] != pool.domains[drawn.query[:, 0]]) == shift).all()
        for items in pool.identities[np.hstack([drawn.support, drawn.query])]:
            assert len(set(items)) == len(items)


@pytest.mark.parametrize("regime", REGIMES)
def test_random_vectors_score_at_chance(regime):
    random = np.random.default_rng(0)
    vectors, labels = random.normal(size=(12_000, 8)), np.arange(12_000) % 12
    names = dict(enumerate(random.normal(size=(12, 8))))
    heads = ["names+proto", "names+knn", "names+oslo"] if regime == "names alone" else ["proto", "knn", "oslo"]
    summary = fsqs.evaluate(vectors, labels, heads=heads, names=names, episodes=250, **REGIMES[regime]).summary()
    assert (abs(summary.accuracy - 100 / summary.ways) < 2 * summary.accuracy_ci95).all()
    if "unknown" in REGIMES[regime]:
        np.testing.assert_allclose(summary.auroc, 50, atol=1.5)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ways all --unknown 0.2", "left to be unknown. Lower --ways, or name some with --unknown-classes"),
        ("--one-vs-rest --unknown 0.2", "left to be unknown"),
        ("--unknown 0.95", "Lower --unknown"),
        ("--unknown 1", "less than 1"),
        ("--unknown 0.2 --unknown-classes oos", "Unknown class of sample 'oos'"),
        ("--present 6", "more than the 5 ways. Lower it, or raise --ways"),
        ("--shots 0", "Add --names"),
        ("--shots 0 --names", "Try names+proto"),
        ("--heads stata", "Add --names"),
        ("--one-vs-rest --ways 3", "Leave out --ways"),
        ("--label-noise 0.2 --shots 1", "left with no example. Raise --shots"),
        ("--label-noise 0.01", "rounds to none"),
        ("--zipf 1 --imbalance 2", "Give one"),
        ("--support-split all", "Give both"),
        ("--ways some", "ways: Input should be a valid integer"),
        ("--episodes 10000000 --ways 10", "Lower --episodes"),
    ],
)
def test_impossible_regimes_are_refused_before_any_embedding(cli, tiny_model, flags, message):
    assert message in cli(f"run --dataset sample --out run {flags} --encoder", tiny_model, status=1).err
    assert not list(Path().rglob("*.sqlite"))
    assert not Path("run").exists()


def test_many_domains_need_no_list_of_their_pairs():
    rows = np.arange(4 * 3000)
    drawn = fsqs.draw_episodes(vector_pool("toy", rows[:, None], rows % 2, rows // 4), shots=1, queries=1, episodes=300)
    assert (drawn.domains[:, 0] != drawn.domains[:, 1]).all()
    assert drawn.domains.mean() == pytest.approx(1500, abs=150)
