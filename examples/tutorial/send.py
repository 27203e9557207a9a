"""Plays a bakery's tills: writes made-up daily sales files into ./drop, as a German spreadsheet saves them.

python send.py FIRST_DAY DAYS [SHARE]    SHARE is the part of each day's rows that arrives
"""

import random
import sys
from datetime import date, timedelta
from pathlib import Path

PRICES = {"Brezel": 1.2, "Brötchen": 0.6, "Käsekuchen": 3.4}


def send(day: date, share: float) -> None:
    chance = random.Random(day.toordinal())
    lines = ["Tagesumsatz", "Receipt;Day;Shop;Product;Units;Amount"]
    for number in range(round(chance.gauss(1, 0.02) * (400 if day.weekday() == 6 else 900) * share)):
        shop, product = chance.choice(["Altstadt", "Bahnhof", "Hafen"]), chance.choice(list(PRICES))
        units = chance.randint(1, 6)
        amount = f"{units * PRICES[product]:.2f}".replace(".", ",")
        lines.append(f"{day:%j}-{number:04};{day:%d.%m.%Y};{shop};{product};{units};{amount}")
    Path("drop").mkdir(exist_ok=True)
    Path(f"drop/sales_{day}.csv").write_text("\r\n".join(lines) + "\r\n", encoding="utf-8-sig")


if __name__ == "__main__":
    for offset in range(int(sys.argv[2])):
        send(date.fromisoformat(sys.argv[1]) + timedelta(offset), float((sys.argv[3:] or [1])[0]))
