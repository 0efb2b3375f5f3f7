"""Odd ids on their whole way, the publishers' layouts, workbooks that have gone wrong, and files past the limits."""

import gzip
import io
import os
import zipfile

import pytest
import xlsxwriter

from pocketrec_agent import Recommender
from pocketrec_server.importing import rows
from pocketrec_server.importing.errors import TableError
from tests.console.test_pages import resubmit
from tests.importing.test_formats import EXPECTED, SAME, read, workbook
from tests.support.console import Visitor
from tests.support.rigged import run_rigged
from tests.support.server_cli import Operator

ODD_IDS = ["007", "7", "NA", "na", "null", "1e5", "100000", "12345678901234567890", "12345678901234567891"]
ODD_IDS += ["寿司", "قهوة", "Ünï 🍣", "-1", "=1+1", "a,b", 'say "hi"', "TRUE", "1.0", "#N", "x/y?z"]


def test_odd_ids_survive_the_way_to_a_device_and_back(tmp_path, new_agent):
    server = Operator(tmp_path / "server")
    server.load("events", workbook_of_text([["user", "item"], *([user, item] for user in ODD_IDS for item in ODD_IDS)]))
    server("train", "--repeats")
    server.start()
    try:
        for user in ("007", "NA", "1e5", "12345678901234567891", "寿司"):
            agent = new_agent().join(server, user)
            agent("sync")
            assert agent.status["user"] == user and "profile" in agent.status["release"]
        with Recommender(agent.folder) as recommender:
            items = [result.item for result in recommender.recommend(50)]
        assert sorted(items) == sorted(ODD_IDS)
        for item in items:
            agent("feedback", "--action", "like", "--", item)
        agent("sync")
    finally:
        server.kill()
    assert server.items_from(agent) == items
    for table in ("users", "items"):
        assert sorted(name for (name,) in server.rows(f"SELECT name FROM {table}")) == sorted(ODD_IDS)
    liked = read(server("export", "events").stdout).filter(action="like")
    assert liked.select("user", "item").rows() == [("寿司", item) for item in items]


def test_an_upload_reads_every_form_as_the_command_does(tmp_path):
    server = Operator(tmp_path / "server")
    stored = "SELECT u.name, i.name, rating, time_s, context FROM events, users u, items i "
    stored += "WHERE u.id = user_id AND i.id = item_id ORDER BY events.id"
    with server.store() as store:
        admin = Visitor(server, store)
        admin.log_in()
        for form, content in SAME.items():
            file = io.BytesIO(content.encode() if isinstance(content, str) else content)
            resubmit(admin, admin.post("/upload", kind="events", file=(file, "visits")), action="import")
            assert server.rows(stored) == EXPECTED, form
            server.rows("DELETE FROM events")


def workbook_of_text(lines):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for number, line in enumerate(lines):
            sheet.write_row(number, 0, line)
    return content.getvalue()


@pytest.mark.parametrize(
    ("kind", "text", "columns", "expected"),
    [
        ("events", "5\t17\t3\t880000000\n6\t2\t1\t890000000\n", "user,item,rating,time", {"time_s": 880_000_000}),
        ("events", "5 17 2.5\r\n6 2 4\r\n", "user,item,rating", {"rating": 2.5}),
        ("trust", "5 17 1\r\n6 2 1\r\n", "user,trusted", {"trusted": "17"}),
        ("events", "user\titem\tcnt\tcost\n5\t17\t9\tfree\n", "", {"count": 9, "context": '{"cost":"free"}'}),
        ("events", "userid,itemid,rating,Time\n5,t1,2,Weekday\n", "time=when", {"context": '{"when":"weekday"}'}),
        ("events", "userID\tartistID\tweight\r\n5\t17\t900\r\n", "", {"item": "17", "count": 900}),
        ("trust", "userID\tfriendID\r\n5\t17\r\n", "", {"trusted": "17"}),
        ("tags", "userID\tartistID\ttagID\tday\tmonth\tyear\r\n5\t17\t3\t1\t2\t2010\r\n", "", {"tag": "3"}),
    ],
    ids=["MovieLens", "FilmTrust", "FilmTrust trust", "Frappe", "CARSKit", "HetRec", "HetRec friends", "HetRec tags"],
)
def test_the_publishers_layouts_with_invented_rows(kind, text, columns, expected):
    first = read(text, rows.READERS[kind], columns=columns.split(",") if columns else ()).row(0, named=True)
    assert first.items() >= (expected | {"user": "5"}).items()


def with_error(header, error):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["item", "user", header])
        sheet.write_row(1, 0, ["a", "ann"])
        sheet.write_formula(1, 2, "=1/0", None, error)
    return content.getvalue()


def ods_with_error():
    def cell(text, attributes='office:value-type="string"'):
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    error = cell("#DIV/0!", 'office:value-type="string" office:string-value="" calcext:value-type="error"')
    lines = [cell("user") + cell("item") + cell("rating"), cell("ann") + cell("a") + error]
    table = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<office:body><table:table table:name="s">{table}</table:table></office:body>')
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_error("rating", "#DIV/0!"), "row 2: rating '#DIV/0!'"),
        (with_error("time", "#VALUE!"), "row 2: time '#VALUE!'"),
        (with_error("weather", "#REF!"), "row 2: weather '#REF!' is a spreadsheet's error"),
        (ods_with_error(), "row 2: rating '#DIV/0!'"),
        ("user,item\nann,#NAME?", "line 2: item '#NAME\\?' is a spreadsheet's error"),
        ("user,item\nann,#N/A", "line 2: item '#N/A' is empty"),
        (workbook(events=[["user", "item"], ["ann", 12345678901234567890]]), "row 2: item .* enter such ids as text"),
    ],
    ids=range(7),
)
def test_a_cell_that_a_spreadsheet_has_spoilt_is_refused(content, cause):
    with pytest.raises(TableError, match=cause):
        read(content)


def test_an_error_is_harmless_in_an_unused_column_and_not_available_means_empty():
    assert read(with_error("margin", "#DIV/0!"), rows.read_items)["item"].to_list() == ["a"]
    for header in ("rating", "weather"):
        assert read(with_error(header, "#N/A")).select("rating", "context").rows() == [(None, None)]


def write_sparse(path):
    with path.open("wb") as file:
        file.truncate(3 << 30)


def write_far_corner(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["user", "item"])
        sheet.write("XFD1048576", "stray")


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (write_sparse, "larger than the limit"),
        (lambda path: path.write_bytes(gzip.compress(bytes(1 << 24)) * 200), "larger than the limit"),
        (write_far_corner, "column XFD"),
        (lambda path: path.write_text('{"user":' * 500_000), "nested too deeply"),
        (lambda path: path.write_text("user,item" + ",a" * 20_000), "the limit is 1,000"),
        (lambda path: path.write_text("user,item\nann," + "x" * 2_000_000), "longer than"),
    ],
    ids=["huge", "gzip bomb", "far corner", "deep", "wide", "long"],
)
def test_a_file_past_a_limit_is_refused_in_little_time_and_memory(tmp_path, monkeypatch, write, cause):
    for threads in ("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"):  # Each thread's stack counts against the cap.
        monkeypatch.setenv(threads, "2")
    write(path := tmp_path / "table")
    began = os.times()
    result = run_rigged(Operator(tmp_path / "server"), "cap_memory", 1024, "import", "events", path)
    assert result.returncode == 1 and cause in result.stderr and "Traceback" not in result.stderr, result.stderr
    assert os.times().children_user - began.children_user < 30
