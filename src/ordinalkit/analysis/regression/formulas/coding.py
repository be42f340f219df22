"""Choose which categories go without their baseline, so that no column of a matrix is redundant."""

from itertools import product

#: The variables of a product, and whether each goes without its baseline.
Block = dict[str, bool]


def coding(
    terms: dict[str, list[str]], factors: set[str], intercept: bool
) -> dict[str, list[Block]]:
    """Return each term's blocks of columns.

    A factor's full set of dummies spans the constant and its contrasts. So a term spans a block of
    contrasts for each subset of its factors, and it gets those that no earlier term has.

    >>> coding({"a": ["a"], "a:b": ["a", "b"]}, {"a", "b"}, True)
    {'a': [{'a': True}], 'a:b': [{'a': False, 'b': True}]}
    """
    spanned: set[frozenset[str]] = {frozenset()} if intercept else set()
    blocks = {}
    for name, term in terms.items():
        choices = product(*((v, None) if v in factors else (v,) for v in term))
        subsets = [[v for v in choice if v is not None] for choice in choices]
        new = [subset for subset in subsets if frozenset(subset) not in spanned]
        spanned.update(map(frozenset, new))
        blocks[name] = _merged([{v: v in factors for v in subset} for subset in new])
    return blocks


def _merged(blocks: list[Block]) -> list[Block]:
    """Join each block that is another times a factor's contrasts with it, as the full dummies."""
    done: list[Block] = []
    for block in sorted(blocks, key=len):
        for smaller in done:
            added = [v for v in block if v not in smaller]
            if len(added) == 1 and block[added[0]] and smaller.items() <= block.items():
                done.remove(smaller)
                done = _merged([*done, block | {added[0]: False}])
                break
        else:
            done.append(block)
    return done
