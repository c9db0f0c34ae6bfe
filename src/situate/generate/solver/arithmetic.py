"""Applies an arithmetic operator to sums. Each result comes with the literals under which it is the value."""

from situate.generate.solver.circuit import FALSE, Circuit
from situate.generate.solver.numbers import Numbers, Sum, alone


def apply(
    circuit: Circuit, numbers: Numbers, operator: str, left: Sum, right: Sum
) -> list[tuple[tuple[int, ...], Sum]]:
    """Of a binary operator, or of a unary one on `left`. `min`, `max` and `abs` have a case for each side."""
    if operator in ("+", "-"):
        return [((), left.plus(right, 1 if operator == "+" else -1))]
    if operator == "*":
        return [((), numbers.product(left, right))]
    if operator == "/":
        return [_quotient(circuit, numbers, left, right)]
    if operator == "neg":
        return [((), Sum().plus(left, -1))]
    if operator == "abs":  # the larger of a number and its negative
        right = Sum().plus(left, -1)
    [(larger,)] = numbers.compare(">=", left.plus(right, -1))
    chosen = ~larger if operator == "min" else larger
    return [((chosen,), left), ((~chosen,), right)]


def _quotient(circuit: Circuit, numbers: Numbers, above: Sum, below: Sum) -> tuple[tuple[int, ...], Sum]:
    """A new quantity that gives `above` when multiplied by `below`, with the literals under which it exists."""
    if below.constant and not below.factors:
        return (), Sum().plus(above, 1 / below.constant)
    spatial = any(quantity.spatial for quantity in (*above.factors, *below.factors))
    quotient = alone(numbers.quantity(spatial=spatial))
    concrete, defined = circuit.narrow(), circuit.boolean()  # in a proof, it may be any number, or 0 / 0
    [zero] = numbers.compare("==", below)
    circuit.clause(~concrete, ~defined, *(~literal for literal in zero))
    circuit.clause(~concrete, defined, FALSE if spatial else circuit.all(zero))
    if not spatial:
        [product] = numbers.compare("==", numbers.product(quotient, below).plus(above, -1))
        circuit.clause(~concrete, ~defined, circuit.all(product))
    return (defined,), quotient
