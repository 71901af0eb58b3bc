"""What a customer pays."""

from prices import discounted, in_dollars


def total(prices: list[int], percent_off: int = 0) -> str:
    return in_dollars(discounted(sum(prices), percent_off))
