"""Files as people save them give the rows of the clean file, or a message that names the cause."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from pocketrec_server.importing import rows
from pocketrec_server.importing.errors import TableError
from pocketrec_server.importing.options import ReadOptions

CLEAN = "user,item,rating,time,weather\nZoë,007,4.5,2024-03-14T08:30:00Z,rain\nNA,1e5,3,2024-03-02T18:05:10Z,\n"
EXPECTED = [("Zoë", "007", 4.5, 1710405000, '{"weather":"rain"}'), ("NA", "1e5", 3.0, 1709402710, None)]
RECORDS = [
    {"user": "Zoë", "item": "007", "rating": 4.5, "time": 1710405000, "weather": "rain"},
    {"user": "NA", "item": "1e5", "rating": 3, "time": 1709402710, "weather": None},
]


def read(content, reader=rows.read_events, **options):
    source = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return reader(source, ReadOptions(**options)).frame


def core(frame):
    return frame.select("user", "item", "rating", "time_s", "context").rows()


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy hh:mm", "remove_timezone": True}) as book:
        book.set_properties({"created": at(0)})  # The same bytes each time, for the fuzzer starts from them.
        for title, lines in sheets.items():
            sheet = book.add_worksheet(title)
            for number, line in enumerate(lines):
                sheet.write_row(number, 0, line)
    return content.getvalue()


AS_DATE = xlwt.easyxf(num_format_str="dd/mm/yy hh:mm")


def old_workbook(lines, first_row=0, first_column=0):
    """A cell that begins with # is that error."""
    book, content = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("Sheet")
    for number, line in enumerate(lines, first_row):
        for column, cell in enumerate(line, first_column):
            if str(cell).startswith("#"):
                sheet.row(number).set_cell_error(column, cell)
            elif isinstance(cell, datetime):
                sheet.write(number, column, cell.replace(tzinfo=None), AS_DATE)
            elif cell is not None:
                sheet.write(number, column, cell)
    book.save(content)
    return content.getvalue()


def at(time_s):
    return datetime.fromtimestamp(time_s, UTC)


SHEET = [list(RECORDS[0]), *(list((record | {"time": at(record["time"])}).values()) for record in RECORDS)]
SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("4.5", "4,5"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted": "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": 'Visits, by "user"\nExported by,admin\n\n' + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n\n , ,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other headers": CLEAN.replace("user,item,rating,time,weather", "User ID,movieId, RATING ,timestamp,Weather"),
    "row numbers": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32")},
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json lines from a page": "\n".join(["```json", "// visits", *map(json.dumps, RECORDS), "```"]),
    "json array": json.dumps(RECORDS, indent=2),
    "old workbook": old_workbook(SHEET, 2, 1),
    "workbook": workbook(Notes=[["Hello"]], Sheet2=[["Visits"], [], *SHEET]),
}


@pytest.mark.parametrize("name", SAME)
def test_another_form_gives_the_same_rows(name):
    assert core(read(SAME[name])) == EXPECTED


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame, lambda records: pd.DataFrame(records).to_dict("list")])
def test_data_frames(make):
    frame = make([record | {"time": at(record["time"])} for record in RECORDS])
    assert core(rows.read_events(frame, ReadOptions()).frame) == EXPECTED


def test_a_number_as_id_keeps_its_digits():
    assert read('{"user": 12345678901234567890, "item": 1.50}').row(0)[:2] == ("12345678901234567890", "1.50")
    assert read(workbook(Sheet=[["user", "item"], [7, "007"]])).row(0)[:2] == ("7", "007")
    assert rows.read_events(pd.DataFrame({"user": [7.0], "item": [8]}), ReadOptions()).frame.row(0)[:2] == ("7", "8")


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("1\t2\t3\t9\n4\t5\t1\t9\n", "user,item,rating"),
        ("1 2 3\r\n4  5 1 \n", "user,item,rating"),
        ("1::2::3\n4::5::1\n", "user,item,rating"),
        ("x,2,1,3\nx,5,4,1\n", "_,item,user,rating"),
        ("userid,itemid,Note\n1,2,3\n4,5,1\n", "user,item,rating"),
        ("Kunde;Artikel;Note;Mail\n1;2;3;a\n4;5;1;b\n", "Kunde=user,Artikel=item,note=rating,Mail=_"),
    ],
)
def test_columns_named_by_the_user(content, columns):
    assert core(read(content, columns=columns.split(","))) == [("1", "2", 3, None, None), ("4", "5", 1, None, None)]


def test_a_workbook_with_a_date_and_a_time_of_day_in_two_columns():
    when = at(1710441000)
    sheet = workbook(Visits=[("Person", "Item", "Date", "Time"), ("ann", "tea", when.date(), when.time())])
    assert core(read(sheet)) == [("ann", "tea", None, 1710441000, None)]


def test_a_column_called_time_can_be_context():
    content = "userid,itemid,rating,Time\n1,2,3,Weekend\n"
    with pytest.raises(TableError, match="--columns time=when"):
        read(content)
    assert read(content, columns=["time=when"])["context"][0] == '{"when":"weekend"}'


def test_quotes():
    titles = ['"Weird" Al', '12" pizza', 'a "b"']
    assert read('id\tname\n1\t"Weird" Al\n2\t12" pizza\n3\t"a ""b"""\n', rows.read_items)["title"].to_list() == titles
    assert read('item,title\n1,12" pizza\n2,"a,\nb"\n', rows.read_items)["title"].to_list() == ['12" pizza', "a,\nb"]


@given(
    st.lists(st.text('x^",;|\t\n ä', max_size=5), min_size=1, max_size=4),
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_whatever_a_csv_writer_quotes_is_read_back(titles, separator, quoting):
    text = io.StringIO()
    lines = [("item", "title", "price"), *((f"x^{number}", title, 1) for number, title in enumerate(titles))]
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(lines)
    expected = [(item, title.strip() or None, 1) for item, title, _ in lines[1:]]
    assert read(text.getvalue(), rows.read_items).select("item", "title", "price").rows() == expected


def test_a_quoted_file_names_its_lines_past_empty_ones():
    with pytest.raises(TableError, match="line 4: rating 'x'"):
        read('"user","item","rating"\n"a","b,c",1\n\n"a","b","x"\n')


@pytest.mark.parametrize(
    ("content", "decimal", "count"),
    [
        ("user,item,count\nu,i,1.200", None, 1.2),
        ('user,item,count\nu,i,"1,200.5"', None, 1200.5),
        ('user,item,count,rating\nu,i,"1,200",4.5', None, 1200),
        ("user;item;count;rating\nu;i;1.200;4,5", None, 1200),
        ("user;item;count\nu;i;1\u00a0200,5", None, 1200.5),
        ("user;item;count\nu;i;1.200", "comma", 1200),
        ("user;item;count\nu;i;1.200", "point", 1.2),
        ("user,item,count\nu,i,NA", None, None),
    ],
)
def test_numbers(content, decimal, count):
    assert read(content, decimal=decimal)["count"][0] == count


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("who,item\na,b", "need a column 'user'.*'who'.*--columns"),
        ("user,artist_id,track_id\na,b,c", "'artist_id' and 'track_id' could both be the item"),
        ("user,item,item\na,b,c", "2 columns are named 'item'"),
        ("Title\n\nuser,item\na,b\n\n,c", "line 6: user is empty"),
        ('user,item,rating\n"a\nb",c,1\nd,e,five', "line 4: rating 'five' is not a number"),
        ("user,item,rating\na,b,NaN", "line 2: rating 'NaN' is not a number"),
        ("user,item,rating\na,b,4,5", "line 2 has 4 fields"),
        ("user,item,rating,\na,b,4,5", "line 2 has a value in column 4"),
        ('user,item\na,b\nc,"d\ne,f', "line 3 has a quote that is not closed"),
        ("user,item,lat,lon\na,b,95,10", "line 2: lat '95' is not between -90 and 90"),
        ("user,item,lat,lon\na,b,5,", "line 2: lon is missing"),
        ("user,item,count\na,b,-1", "line 2: count '-1' is not between"),
        ("user,item,action\na,b,Undo", "line 2: action 'Undo' cannot be imported"),
        ("user;item;count\na;b;1.200", "line 2: count '1.200'.*--decimal"),
        ('user,item,count\na,b,"1,200"', "line 2: count '1,200'.*--decimal"),
        (f"user,item\na,{'b' * 2000}", "line 2: item 'bbb.*longer than"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8.*--encoding"),
        ("user,item\na,b".encode("utf-16-le"), "NUL.*--encoding"),
        (gzip.compress(CLEAN.encode())[:-20], "cannot be read"),
        ('{"user": "a", "item": "b"}\n\n{"user": "a"}', "line 3: item is empty"),
        ('{"user": "a", "item": "b"}\n{"user": ', "line 2 is not valid JSON"),
        ('{"user": ' + "[" * 100_000, "nested too deeply"),
        (b"PK\x03\x04 and no more", "damaged workbook"),
        (workbook(A=SHEET, B=SHEET), "--sheet"),
        (workbook(A=[[], [], ["user", "item"], ["a", "b"], ["c"]]), "row 5: item is empty"),
        (old_workbook([["user", "item", "rating"], ["a", "b", "#DIV/0!"]]), "row 2: rating '#DIV/0!' is not a number"),
        (old_workbook([["user", "item", "mood"], ["a", "b", "#REF!"]], 3, 2), "row 5: mood '#REF!' is a spreadsheet's"),
        (old_workbook([["user", "item"], ["a", "b"], ["#NAME?", "#NUM!"]]), "row 3: user '#NAME."),
        (old_workbook([["user", "item"], ["a", 12345678901234567890.0]]), "row 2: item .* too long for a spreadsheet"),
        (old_workbook([["user", "item"], ["a", "b"]])[:600], "damaged workbook"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_cause(content, message):
    with pytest.raises(TableError, match=message):
        read(content)


def test_an_old_workbook_may_have_errors_where_they_do_no_harm():
    content = old_workbook([["item", "price", "margin"], ["a", "#N/A!", "#DIV/0!"], ["b", 2, 1]])
    assert read(content, rows.read_items).rows() == [("a", None), ("b", 2)]


def test_an_old_workbook_that_claims_billions_of_rows_is_read_as_it_is():
    content = old_workbook(SHEET)
    last_row = content.index(b"\x00\x02\x0e\x00") + 8  # In the record DIMENSIONS.
    assert core(read(content[:last_row] + b"\xff" * 4 + content[last_row + 4 :])) == EXPECTED


def test_the_flags_that_messages_name_settle_the_doubt():
    assert core(read(CLEAN.encode("cp1252"), encoding="cp1252")) == EXPECTED
    assert core(read(workbook(A=SHEET[:2], B=SHEET), sheet="b")) == EXPECTED


def test_the_size_limit_counts_unpacked_bytes(monkeypatch):
    monkeypatch.setattr("pocketrec_server.importing.formats.content.MAX_FILE_BYTES", 1 << 20)
    with pytest.raises(TableError, match="larger than the limit"):
        read(gzip.compress(b"a" * (2 << 20)))
