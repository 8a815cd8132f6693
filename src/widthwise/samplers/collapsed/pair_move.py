"""Replacing two units at once, by the best of many pairs.

A narrow network's main mode is often two nearly equal units with large opposite output weights. Neither
helps without the other, so moves of one unit rarely find it, and tempering hides it: with more noise
it has almost no mass. Here the two current units are put in a bag with fresh ones, and a pair is
drawn from the bag in proportion to its posterior over proposal density. That is a Gibbs step, and
a bag of m units tries m^2 / 2 pairs for the price of m units' features.
"""

from widthwise.compiling import inline, inner
from widthwise.samplers.collapsed import marginal
from widthwise.samplers.collapsed.marginal import Scaled, Work
from widthwise.samplers.collapsed.pair_draw import Bag, draw_pair, draw_scratch_length
from widthwise.samplers.collapsed.unit_moves import draw_widened, widened_prior_share
from widthwise.samplers.simd.algebra import add_outer, copy, copy_where, dot, multiply, two_dots
from widthwise.samplers.simd.lanes import Pointer, shift, splat, uniform, where


def scratch_length(bag: int, rows: int, inputs: int) -> int:
    return bag * (2 * rows + inputs + 4) + draw_scratch_length(bag, rows)


@inline
def _unexplained(
    model: Scaled, work: Work, first: int, second: int, own: Pointer, noise: float, out: Pointer
) -> None:
    """Computes C^-1 p, for the covariance C without the two units."""
    rows = model.rows
    for h in range(model.size):
        kept = h != first and h != second
        work.overlaps[h] = dot(shift(work.features, h * rows), own, rows) if kept else splat(0.0)
    multiply(work.inverse, work.overlaps, model.size, work.product)
    so_far, factor = own, 1 / noise
    for h in range(model.size):  # the bias is always among them
        if h != first and h != second:
            other, share = shift(work.features, h * rows), work.product[h] * (1 / noise)
            for i in range(rows):
                out[i] = factor * so_far[i] - share * other[i]
            so_far, factor = out, 1.0


@inner
def replace_pair(
    model: Scaled, work: Work, units: Pointer, first: int, second: int, noise: float, bag: int, spare: Pointer
) -> None:
    """Works only in weight space. Needs the Gram matrix, and leaves it and the features stale."""
    rows, size = model.rows, model.unit_size
    features, solved, members = spare, shift(spare, bag * rows), shift(spare, 2 * bag * rows)
    spread = shift(members, bag * size)
    fit, log_weight = shift(spread, bag), shift(spread, 2 * bag)

    marginal.compute_inverse(model, work, noise)
    for h in (first, second):
        add_outer(work.inverse, marginal.remove_unit(model, work, h, noise)[0], work.removed, model.size)
    for a in range(bag):
        member, own, own_solved = shift(members, a * size), shift(features, a * rows), shift(solved, a * rows)
        if a < 2:
            copy(shift(units, (second if a else first) * size), member, size)
        else:
            draw_widened(work.generator, member, size)
        marginal.unit_features(model, model.design, member, own)
        _unexplained(model, work, first, second, own, noise, own_solved)
        form, fit[a] = two_dots(own, work.y, own_solved, rows)
        spread[a] = 1.0 + form
        log_weight[a] = -0.5 * widened_prior_share(size) * dot(member, member, size)

    best_a, best_b = draw_pair(
        work.generator, Bag(bag, rows, features, solved, spread, fit, log_weight), shift(log_weight, bag)
    )
    swapped = uniform(work.generator) < 0.5  # or the order would tell old units from new
    for place, chosen in ((first, where(swapped, best_a, best_b)), (second, where(swapped, best_b, best_a))):
        for a in range(bag):
            here = (chosen - a) * (chosen - a) < 0.25
            copy_where(here, shift(members, a * size), shift(units, place * size), size)
