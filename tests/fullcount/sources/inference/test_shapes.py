"""Files whose shape is not a plain header above rows, through `init` and a run with no edits."""

import pytest
from support.drops import REGIONS, daily, table
from support.reading import xlsx

ROWS = [(region, at + 10, at * 2) for at, region in enumerate(REGIONS)]
BODY = table("a,b,c", ROWS).partition("\n")[2]


def merging(*ranges):
    return lambda book: [book["S1"].merge_cells(cells) for cells in ranges]


@pytest.mark.parametrize(
    ("head", "labels"),
    [
        ("area,Sold,\n,Online,In store\n", ["area", "Sold Online", "Sold In store"]),
        ("Report,,\narea,Sold,\n\n,2023,2024\n", ["area", "Sold 2023", "Sold 2024"]),
        ("area,Age,\n,0-4,5-9\n", ["area", "Age 0-4", "Age 5-9"]),
        ("Sales,Units,Units\nArea,Sold,Returned\n", ["Sales Area", "Units Sold", "Units Returned"]),
        ("fld_id,txt_area,num_n\nKey,Area,Count\n", ["Key", "Area", "Count"]),
        ("area,n,m\n(1),(2),(3)\n", ["area", "n", "m"]),
        ("area,n,m\n---,---,---\n", ["area", "n", "m"]),
        ("Sales, by area, week, and kind\narea,n,m\n", ["area", "n", "m"]),
        ("Sales,Q1,north,draft,v2\narea,n,m\n", ["area", "n", "m"]),
        ("Run by,Ann,\nRun on,2025-03-05,\n,,\narea,n,m\n", ["area", "n", "m"]),
    ],
)
def test_header_rows_join_into_labels_and_none_is_loaded(drop, head, labels):
    assert drop.loaded(head + BODY) == ROWS
    assert list(drop.feed.columns) == labels


def test_merged_cells_join_into_labels_where_no_figure_shows_the_header(drop):
    rows = [["Name", "Address"], [None, "Street", "City"], ["Ann", "Elm St", "Leeds"], ["Bob", "Oak St", "York"]]

    assert drop.loaded({"t.xlsx": xlsx(rows, edit=merging("A1:A2", "B1:C1"))}) == [*map(tuple, rows[2:])]
    assert list(drop.feed.columns) == ["Name", "Address Street", "Address City"]


def test_a_header_of_several_rows_may_come_again_on_each_page(drop):
    head = "Sales,,\narea,Sold,\n,Online,In store\n"

    assert drop.loaded(f"{head}{BODY}{head}Coast,1,2\n") == [*ROWS, ("Coast", 1, 2)]


def test_a_loggers_preamble_is_no_data_though_most_readings_are_empty(drop):
    def log(day):
        readings = [f"0{day}.03.2025 {hour:02}:00;{'7,5;0,25' if hour == 12 else ';'}\n" for hour in range(24)]
        return "sep=;\nV1|Tool|Comma\n\n;SN: 21;SN: 21\n;21;21\n;Yield;Power\nTime;kWh;kW\n" + "".join(readings)

    assert [row[1:] for row in drop.loaded(daily(log, 2))].count((7.5, 0.25)) == 2
    assert set(drop.project.served("feed").values()) == {24}


def counts(capacities):
    return lambda day: table("time,a,b", [capacities, *((f"2025-03-0{day} 0{h}:00", h, day) for h in range(5))])


def test_a_row_that_is_unlike_the_others_in_every_cell_is_skipped_and_shown(drop):
    assert min(row[1] for row in drop.loaded(daily(counts(("All spaces", "(120)", "(80)"))))) == 0
    assert "line 2: 'All spaces | (120) | (80)'" in drop.said


@pytest.mark.parametrize(
    ("content", "setting"),
    [
        (counts(("Capacity", 120, 80))(1), "skip_rows"),
        ("area,n,m\nCapacity,(120),(80)\n" + BODY, "skip_rows"),
        ("area,n\nGebiet,Zahl\n" + "".join(f"{region},1\n" for region in REGIONS), "skip_rows"),
        ("area,n,m\n" + BODY + ",,\nIslands,,\n" + BODY, "skip_rows"),
        ("area,n,m\n" + BODY + "\nclerk,hours,days\nAnn,3,4\n", "table_until"),
        ("area,n,m\n" + BODY + ",,\nclerk,role,\nAnn,head,\n", "table_until"),
        ("who,role,site\nAnn,head,\nBob,clerk,\nCy,clerk,\n,,\narea,n,m\n" + BODY, "table_from"),
        ("area,rate\nA,1.5\nB,2.5\nSubtotal,2.0\nC,1.5\n", "total_row"),
        (BODY, "header_line"),
        ("Coast,NA,NA\n" + BODY, "header_line"),
        ("".join(f'"{line}"\n' for line in ["area,n,m", *BODY.split()]), "in one cell"),
        ("1,2,3\n4,5,6\n", "header_line"),
        ("1.5e+00 2.0e+00\n3.5e+00 1.0e+00\n", "header_line"),
        ("Ann,North\nBob,South\nCy,North\n", "header_line"),
    ],
)
def test_what_stays_in_doubt_is_not_published_and_the_setting_is_named(drop, content, setting):
    found = drop.loaded(content)

    assert isinstance(found, str)
    assert setting in found


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (BODY, ["header_line=0"]),
        ("area,1,2\n" + BODY, ["header_line=1"]),
        (
            "a,b,c\nx,1,2\ny,3,4\n\nSales\narea,n,m\n" + BODY + "\nStaff\nwho,h\nAnn,3\n",
            ["table_from=Sales", "table_until=Staff"],
        ),
        ("area,n,m\nCapacity,(120),(80)\n" + BODY, ["skip_rows=[Capacity]"]),
    ],
)
def test_a_setting_that_is_given_to_init_settles_the_doubt(drop, content, settings):
    assert drop.loaded(content, *(f"--set={setting}" for setting in settings)) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        "area,n,m\n" + BODY + "This row has gaps,,\nA long name of a place far away,,\n",
        "area,n,m\nNowhere,unknown,\n" + BODY + "Other,withheld,3\n",
        "area,n,m\n" + BODY + "Total Fitness,9,9\nWest,1,1\n",
        "area,sex,n\n" + "".join(f"{r},F,100\n{r},M,{at}\n{r},Total,{100 + at}\n" for at, r in enumerate(REGIONS)),
        "area,n,m,note\n" + BODY[:-1],
        "a,b,c\n1,2,3\n4,5,six\n",
        "area,n,m\n" + BODY + "Isles: north,,\n",
        "area,n,m\nCoast,<1,<1\n" + BODY + "Refunds,(5),(6)\n",
    ],
    ids=[
        "sparse rows",
        "words among figures",
        "a name with Total",
        "Total as a category",
        "short rows and no end",
        "1, 2, 3",
        "a name with a colon",
        "limits and losses",
    ],
)
def test_odd_rows_that_are_data_are_all_loaded(drop, content):
    assert len(drop.loaded(content)) == len(content.splitlines()) - 1


def test_a_last_row_that_lost_its_separators_is_no_footnote(drop):
    assert "has 1 field, not 3" in drop.loaded("n,area,m\n1,North,2\n3,South,4\n5,East,6\n7 Far West 8\n")


@pytest.mark.parametrize(
    "subtotal", ["{} total,,{}", "{},Total,{}", "Subtotal {},,{}", "{},,{}", "{:.0},,{}"], ids=range(5)
)
def test_subtotals_that_add_up_are_skipped_and_then_checked(drop, subtotal):
    groups = {"North": [("Ash", 10), ("Elm", 20)], "South": [("Oak", 50), ("Fir", 60), ("Yew", 5)]}
    content = "area,shop,n\n" + "".join(
        "".join(f"{area},{shop},{n}\n" for shop, n in rows) + subtotal.format(area, sum(n for _, n in rows)) + "\n"
        for area, rows in groups.items()
    )

    assert [row[1:] for row in drop.loaded(content)] == [*groups["North"], *groups["South"]]
    drop.write("t.csv", content.replace("South,Yew,5\n", "South,Yew,6\n"))
    assert drop.project.build() == {"feed": {"held": 1}}


def test_a_total_may_have_a_rate_several_spellings_and_days_off(drop):
    def report(day):
        total = [(["Total", "TOTAL:", "Sum", "Total for March"][day - 1], day * 6, 2.9)] if day < 5 else []
        return table("area,n,rate", [*((region, day, at + 0.5) for at, region in enumerate(REGIONS)), *total])

    assert len(drop.loaded(daily(report, 7))) == 7 * 6
    assert drop.feed.total_row.sums == ("n",)


def test_a_total_that_never_adds_up_is_not_said_to_be_checked(drop):
    drop.loaded(daily(lambda day: f"area,n,m\n{BODY}Isles,{day},1\nTotal,99,99\n", 3))

    assert "not checked: no column adds up" in (drop.project.root / "fullcount.yaml").read_text()


def test_a_total_that_contradicts_every_column_holds_its_file(drop):
    assert "the rows add up to 75" in drop.loaded("area,n,m\n" + BODY + "Total,99,99\n")


def test_of_sheets_with_other_tables_only_one_is_taken_in_all_layouts(drop):
    def book(day):
        def rename(book):
            book["S2"].title, book["S3"].title = f"Sales {day}.3.", f"Staff {day}.3."

        sales = [
            ["code", "area", *(["sold", "back"] if day < 3 else ["gone", "lost"])],
            *((f"c{n}", r, n + day, m) for r, n, m in ROWS),
        ]
        staff = [["code", "area", "clerks", "drivers"], *((f"c{n}", r, m, day) for r, n, m in ROWS)]
        return xlsx([["About"], ["Sent each day"]], sales, staff, edit=rename)

    assert len(drop.loaded(daily(book, 4, "xlsx"))) == 4 * 6
    assert drop.feed.sheets == ("Sales *",)


def test_a_value_far_down_in_a_column_with_no_label_is_kept(drop):
    rows = [["area", "n"], *([f"a{at}", at] for at in range(450)), ["last", 1, "check"]]

    assert drop.loaded({"t.xlsx": xlsx(rows)})[-1] == ("last", 1, "check")


def test_a_file_that_init_calls_another_table_is_held_by_a_run(drop):
    def content(day):
        return table("id,x,y,z,w" if day == 3 else "id,a,b,c,d" if day < 6 else "id,e,f,g,h", [(1, day, 3, 4, 5)])

    drop.loaded(daily(content, 9))

    assert "2025-03-03.csv is another table" in drop.said
    assert "`min_columns`" in drop.project.reasons("feed", "2025-03-03")


def test_a_stale_day_is_held_across_a_change_of_layout_and_hints_pair_only_related_labels(drop):
    def prices(day):
        labels = "ticker,stamp,OPEN,LOW" if day < 5 else "ticker,traded,PREV_CLOSE,OPEN_PRICE"
        return table(
            labels,
            [(f"T{at}", f"2025-03-0{day - (day == 7)}", at + 9 + day / 16, at + 9 + day / 32) for at in range(9)],
        )

    drop.loaded(daily(prices, 9))

    assert sorted(drop.project.served("feed")) == [f"2025-03-0{day}" for day in range(1, 10) if day != 7]
    text = (drop.project.root / "fullcount.yaml").read_text()
    assert [line.split(":")[0].strip() for line in text.splitlines() if "came when 'OPEN'" in line] == ["OPEN_PRICE"]
    assert "came when 'LOW'" not in text


def test_init_shows_each_kind_of_line_that_it_skips(drop):
    drop.loaded("Sales report\n\narea,n,m\n" + BODY + "Total,75,30\n\nSource: the office\n")

    assert all(text in drop.said for text in ("'Sales report'", "'Total | 75 | 30'", "'Source: the office'"))


def test_a_title_that_changes_each_day_is_no_sign_that_the_files_lack_a_header(drop):
    assert "header_line" in drop.loaded(daily(lambda day: f"List of {day} March\n\nname\nAnn\nNo {day}\n"))


def test_named_totals_are_skipped_only_if_several_columns_prove_them(drop):
    rows = [(region, n * 11, m * 13) for region, n, m in ROWS]

    assert drop.loaded(table("area,n,m", [("Italy", 825, 390), *rows])) == rows
    (drop.project.root / "fullcount.yaml").unlink()
    drop.write("t.csv", table("area,n", [("Italy", 825), *(row[:2] for row in rows)]))
    assert drop.init().total_row is None
    assert "total_row: ['Italy']" in drop.said


def test_statistics_below_the_table_are_skipped_and_have_no_say_in_the_types(drop):
    assert drop.loaded("area,n,m\n" + BODY + "Min,10,0\nMax,15,10\nMean,12.5,5\n") == ROWS
    assert drop.feed.columns["n"].type == "integer"


def test_years_are_labels_above_figures_of_their_own_size(drop):
    rows = [("North", 2040, 1990, 2010), ("South", 1950, 2080, 1900), ("East", 2001, 1999, 2050)]

    assert drop.loaded(table("area,2021,2022,2023", rows)) == rows
