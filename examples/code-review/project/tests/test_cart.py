import unittest

from shop.cart import total


class CartTest(unittest.TestCase):
    def test_total_has_the_discount_and_the_tax(self):
        self.assertEqual(total([600, 400]), 1080)
