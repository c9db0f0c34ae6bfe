"""Finds the smallest valid context for a demand, or proves that there is none. `search.Solver` is the way in.

A context can have any number of objects, and a CP-SAT model only a fixed number of variables. So a model has slots for
some objects, and a head count of all others, which are "outside". It is a relaxation: every context, of any size,
yields a solution of it. Hence a model with no solution is a proof for all sizes, and a cheapest solution with nothing
outside is a smallest context. Where a solution has objects outside, `search` adds slots for them and solves again.

Some things help to find a context but would be wrong in a proof, such as keeping numbers on a decimal grid. They are
stated under the literal `Circuit.concrete`, which a search for a proof switches off.

    demand                  the question, and the three answers
    problem                 one demand as a model, from the parts below
    formulas                conditions as literals, with `quantifiers`, `counts` and `arithmetic`
    objects, linking        slots with their classes; links
    attributes              values, which are `numbers` or `symbols`; `round_values` picks plausible ones
    space, counting         the little geometry that is known; bounds on head counts
    site                    the site's objects, and the variables that stand for them
    circuit                 gates, and the call to CP-SAT
    decoding, conflict      a context from a solution; a minimal reason from a refutation
    growth                  large contexts, by copying
    chase                   a context without CP-SAT, by `additions` to a `sketch` until it meets the `restrictions`
    settled                 the spatial conditions for a context that was grown or chased
    vocabulary              what is worked out once for a specification
"""
