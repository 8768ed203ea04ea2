import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ndtr

from sejxl.dependence import limits
from sejxl.dependence.numerics.matrix import Correlations, to_pearson, to_rank
from sejxl.dependence.numerics.network import Arc, Network, compute_answers, solve_network
from sejxl.dependence.numerics.orthant import compute_depth, compute_orthant, get_quadrature_rule
from sejxl.dependence.numerics.scales import Family, compute_bounds
from tests.dependence.samples import make_equicorrelated, make_names


def integrate_one_factor_orthant(loadings):
    """With correlations l_i l_j the variables are independent given one factor."""

    def evaluate_density(z):
        return math.exp(-z * z / 2) * ndtr(loadings * z / np.sqrt(1 - loadings**2)).prod()

    area = quad(
        evaluate_density, -9, 9, points=[-0.1, 0, 0.1], epsabs=1e-15, epsrel=1e-12, limit=200
    )[0]
    return area / math.sqrt(2 * math.pi)


def build_cpe_arcs(size):
    variables = make_names(size)
    arcs = [Arc(c, p, "conditional", 0) for i, c in enumerate(variables) for p in variables[:i]]
    return [*arcs[:-1], arcs[-1]._replace(method="cpe")]


@pytest.mark.parametrize("size", range(1, 9))
def test_correlations_of_a_half_give_one_over_n_plus_one(size):
    matrix = make_equicorrelated(size, 0.5)
    probability = compute_orthant(matrix[:, :, None], get_quadrature_rule(compute_depth(matrix)))[0]
    assert probability == pytest.approx(1 / (size + 1), abs=1e-12)


@pytest.mark.parametrize(
    ("parents", "strongest", "tolerance"),
    [
        *((parents, top, 1e-10) for parents in range(1, 8) for top in (0.7, 0.999)),
        *((parents, 0.95, 1e-4) for parents in (8, 11, limits.EXCEEDANCE_PARENTS)),
    ],
)
def test_against_one_factor_integrals(parents, strongest, tolerance):
    rng = np.random.default_rng(parents)
    for _ in range(3):
        loadings = np.tanh(rng.uniform(-0.5, 1, parents + 1) * math.atanh(strongest))
        pearson = np.where(np.eye(parents + 1), 1, np.outer(loadings, loadings))
        arcs = build_cpe_arcs(parents + 1)
        matrix = Correlations(tuple(make_names(parents + 1)), to_rank(pearson))
        answers = compute_answers(matrix, Network(arcs))
        expected = integrate_one_factor_orthant(loadings) / integrate_one_factor_orthant(
            loadings[:-1]
        )
        assert answers[-1] == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("parents", [2, 3, 5, 9])
@pytest.mark.parametrize("fraction", [0.001, 0.3, 0.5, 0.999])
def test_every_answer_between_the_bounds_is_inverted(parents, fraction):
    arcs = [arc._replace(answer=0.2) for arc in build_cpe_arcs(parents + 1)]
    pearson = to_pearson(solve_network(Network(arcs[:-parents])).correlations.rank)
    family = Family(pearson)
    for _ in range(parents - 1):
        family.add_arc(0.2)
    scale = family.get_scale("cpe")
    lower, upper = compute_bounds(scale)
    answer = lower + fraction * (upper - lower)
    assert scale.to_answer(scale.to_partial(answer)) == pytest.approx(answer, abs=1e-11)
    assert not abs(scale.to_partial(lower - 1e-6)) < 1
    assert not abs(scale.to_partial(upper + 1e-6)) < 1


def test_too_many_parents_are_refused():
    (message,) = solve_network(
        Network(build_cpe_arcs(limits.EXCEEDANCE_PARENTS + 2))
    ).error_messages.values()
    assert f"at most {limits.EXCEEDANCE_PARENTS} parents" in message


def test_a_condition_that_almost_never_holds_is_refused():
    arcs = build_cpe_arcs(6)
    arcs[:10] = [arc._replace(answer=-0.99) for arc in arcs[:10]]
    assert "is below 1e-07" in solve_network(Network(arcs)).error_messages[len(arcs) - 1]


def test_an_answer_on_a_bound_is_infeasible_where_the_curve_is_flat():
    arcs = [
        Arc("Duration", "Depth", "cpe", 0.77),
        Arc("Damage", "Depth", "cpe", 0.81),
        Arc("Damage", "Duration", "cpe", 0.93),
        Arc("Damage", "Warning", "cpe", 0.86),
    ]
    assert "between 0.86 and 1" in solve_network(Network(arcs)).error_messages[len(arcs) - 1]
