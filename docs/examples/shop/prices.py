"""Prices, in cents."""


def discounted(price: int, percent: int) -> int:
    discount = price * percent // 100
    return price + discount


def in_dollars(cents: int) -> str:
    return f"${cents // 100}.{cents % 100:02}"
