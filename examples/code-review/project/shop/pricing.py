"""Prices, in cents."""


def discount(price: int, formula: str) -> int:
    return int(eval(formula, {"price": price}))


def with_tax(price: int, percent: int) -> int:
    return price * (100 + percent) // 100
