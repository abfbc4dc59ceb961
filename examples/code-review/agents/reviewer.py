"""Stands in for a reviewing model: it removes the eval(), and that changes a signature."""

from pathlib import Path

from turns import wait_for_turn


def replace(file: str, old: str, new: str) -> None:
    path = Path(file)
    path.write_text(path.read_text().replace(old, new))


if __name__ == "__main__":
    replace("shop/pricing.py", "price: int, formula: str", "price: int, *, percent: int")
    replace("shop/pricing.py", 'int(eval(formula, {"price": price}))', "price * (100 - percent) // 100")
    replace("shop/cart.py", '"price * 90 // 100"', "percent=10")
    wait_for_turn()
    print("removed eval(); discount(price, formula) is now discount(price, *, percent)")
