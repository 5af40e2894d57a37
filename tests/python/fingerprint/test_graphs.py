"""Digests of seeded graphs, against the trees that they unfold to."""

import functools
import itertools
import random

import pytest

from hotstart._fingerprint.graphs import Digests, Shape


class Node:
    def __init__(self, label, is_ordered=True):
        self.label, self.parts, self.is_ordered = label, [], is_ordered


def digests():
    return Digests(lambda node: Shape(node.label, node.parts, node.is_ordered))


def graph(seed):
    chance = random.Random(seed)
    nodes = [Node(*chance.choice([("a",), ("b",), ("set", False)])) for _ in range(7)]
    for node in nodes:
        node.parts = chance.choices(nodes, k=chance.randrange(3))
    return nodes


def test_values_with_one_digest_unfold_to_one_tree():
    numbers = {}

    @functools.cache
    def unfolded(node, depth):
        parts = [unfolded(part, depth - 1) for part in node.parts] if depth else []
        tree = node.label, *(parts if node.is_ordered else sorted(parts))
        return numbers.setdefault(tree, len(numbers))

    trees = {}
    for seed in range(2000):
        digest = digests()
        for node in graph(seed):
            assert trees.setdefault(digest(node), unfolded(node, 15)) == unfolded(node, 15), seed
    assert 1000 < len(trees) < 10_000


@pytest.mark.parametrize("seed", range(0, 400, 100))
def test_it_does_not_matter_where_a_graph_is_entered_or_how_its_sets_are_ordered(seed):
    for nodes in map(graph, range(seed, seed + 100)):
        forward = list(map(digests(), nodes))
        for node in nodes:
            if not node.is_ordered:
                node.parts.reverse()
        assert list(map(digests(), nodes[::-1]))[::-1] == forward


def test_the_places_in_a_long_and_even_ring_are_told_apart():
    def ring(*marked):
        nodes = [Node("b" if n in marked else "a") for n in range(300)]
        for node, after in itertools.pairwise([*nodes, nodes[0]]):
            node.parts = [after]
        return digests()(nodes[0])

    assert len({ring(100, 200), ring(101, 200), ring(100, 201), ring(101, 201)}) == 4
