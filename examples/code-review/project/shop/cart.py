"""Orders."""

import hashlib

from shop.pricing import discount, with_tax


def total(prices: list[int]) -> int:
    return with_tax(discount(sum(prices), "price * 90 // 100"), 20)


def order_id(customer: str) -> str:
    return hashlib.md5(customer.encode()).hexdigest()[:8]
