"""Plays three shops: writes a file of made-up orders for each day into ./inbox, the same each time.

python send.py DAYS    so many days, up to 2025-03-31
"""

import random
import sys
from datetime import date, datetime, time, timedelta
from pathlib import Path

LAST_DAY = date(2025, 3, 31)


def send(day: date) -> None:
    chance = random.Random(day.toordinal())
    seconds = sorted(chance.randrange(8 * 3600, 20 * 3600) for _ in range(chance.randint(950, 1050)))
    lines = ["id,placed,shop,items,amount"]
    for second in seconds:
        placed, items = datetime.combine(day, time()) + timedelta(seconds=second), chance.randint(1, 6)
        shop, amount = chance.choice(["east", "north", "west"]), items * 5 + chance.uniform(-2, 2)
        lines.append(f"{chance.getrandbits(48):012x},{placed},{shop},{items},{amount:.2f}")
    Path("inbox").mkdir(exist_ok=True)
    Path(f"inbox/orders_{day}.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    for offset in range(int(sys.argv[1])):
        send(LAST_DAY - timedelta(offset))
