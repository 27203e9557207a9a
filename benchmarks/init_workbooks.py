"""Time `init` on a folder of small daily workbooks, in CPU seconds.

Each has notes, two tables under merged headers with a total and a footnote, and a series that grows by a row a day.
The layout changes every hundred days.

python benchmarks/init_workbooks.py [FILES]
"""

import random
import resource
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import openpyxl

FIRST_DAY = date(2023, 1, 1)
PLACES, PARTS = 16, ("All", "Young", "Middle", "Old", "Rate")


def add_table(book: openpyxl.Workbook, title: str, groups: list[str], draw: random.Random) -> None:
    sheet = book.create_sheet(title)
    sheet.append(["Code", "Place", *(label for group in groups for label in [group] + [None] * (len(PARTS) - 1))])
    sheet.append([None, None, *PARTS * len(groups)])
    rows = [
        [draw.random() if part == "Rate" else draw.randrange(10**6) for part in PARTS * len(groups)]
        for _ in range(PLACES)
    ]
    for at, row in enumerate(rows):
        sheet.append([f"{at:02}", f"Place {at}", *row])
    sums = map(sum, zip(*rows, strict=True))
    sheet.append([None, "Total", *(total if isinstance(total, int) else total / PLACES for total in sums)])
    sheet.append(["* Late reports are included."])
    for cells in ("A1:A2", "B1:B2"):
        sheet.merge_cells(cells)
    for left in range(3, 3 + len(PARTS) * len(groups), len(PARTS)):
        sheet.merge_cells(start_row=1, end_row=1, start_column=left, end_column=left + len(PARTS) - 1)


def main(files: str = "500") -> None:
    draw = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        for number in range(int(files)):
            day, book = FIRST_DAY + timedelta(number), openpyxl.Workbook()
            book.active.append([f"As of {day}"])
            add_table(book, f"Doses to {day}", [f"Dose {number // 100 + 2 * at}" for at in range(4)], draw)
            add_table(book, f"Stock on {day}", ["Delivered", "Left", "Spoilt"], draw)
            series = book.create_sheet("By day")
            for row in [("Day", "Doses"), *((FIRST_DAY + timedelta(at), at * 7) for at in range(number + 1))]:
                series.append(row)
            book.save(Path(folder, f"doses_{day}.xlsx"))
        command = [
            sys.executable,
            "-m",
            "fullcount_cli",
            "init",
            f"{folder}/project",
            "--from",
            folder,
            "--name",
            "doses",
        ]
        subprocess.run(command, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"\n{files} workbooks: {used.ru_utime + used.ru_stime:.1f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
