import unittest

from cart import total


class CartTest(unittest.TestCase):
    def test_full_price(self) -> None:
        self.assertEqual(total([1250, 755]), "$20.05")

    def test_discount(self) -> None:
        self.assertEqual(total([1500, 500], percent_off=10), "$18.00")
