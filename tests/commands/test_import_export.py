import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pocketrec_server.importing.datasets import stored_dataset
from pocketrec_server.importing.options import ReadOptions
from pocketrec_server.importing.rows import read_events
from pocketrec_server.store import schema
from pocketrec_server.store.events import encode_context
from pocketrec_server.store.names import ensure_items, ensure_users
from tests.support.server_cli import Operator

TEXT = st.text(
    st.characters(exclude_categories=["Cs", "Cc"]) | st.sampled_from("=+-@',;\"\n\t"), min_size=1, max_size=6
)
# A spreadsheet's errors, such as #NAME?, are refused on purpose.
TRIMMED = TEXT.map(str.strip).filter(lambda text: text and text[0] != "#")
NAMES = st.sampled_from(["rating", "date", "user id", "context:x", "_", "=x", "weather", "context", "a,b"])


def test_identical_rows_all_count_and_a_second_import_adds_nothing(server):
    text = "user,item,time,mood\nu,i,100,up\nu,i,100,up\nu,i,200,up\nu,i,100,down\n"
    assert "4 read, 4 added, 0 already there" in server.load("events", text)
    assert "4 read, 0 added, 4 already there" in server.load("events", text)
    assert "5 read, 1 added, 4 already there" in server.load("events", text + "u,i,100,UP\n")
    assert "1 read, 0 added" in server.load("events", "Mood;count;item;time;user\nup;1;i;1970-01-01T02:01:40+02:00;u")


def test_rows_with_no_time_or_no_user_are_known_again_beside_others(server):
    header, lines = "user,item,time\n", ["u,i,100\n", "u,i,\n", "(anonymous),i,300\n", "(anonymous),i,\n"]
    server.load("events", header + "".join(lines))
    for again in (*lines, lines[0] + lines[3], lines[1] + lines[2]):
        assert " 0 added" in server.load("events", header + again)
    assert "2 read, 1 added" in server.load("events", header + lines[1] * 2)


def test_the_report_says_what_became_of_each_column(server):
    assert server.load("events", "userId,Item,stars,Mood\nu,i,4,up").splitlines()[1:] == [
        "  read: userId as user, stars as rating",
        "  context: mood",
    ]
    assert "not used: product" in server.load("items", "product,id\nKettle,7")


def test_one_bad_row_imports_nothing(server):
    output = server.load("events", "user,item,rating\nu,i,4\nu,j,good\n", ok=False)
    assert "table.csv, line 3: rating 'good' is not a number" in output
    assert server.rows("SELECT count(*) FROM users UNION ALL SELECT count(*) FROM items") == [(0,), (0,)]


def test_items_keep_their_index_and_the_columns_that_a_file_lacks(server):
    server.load("events", "user,item\nu,7\nu,007\n")
    assert "2 read, 1 added, 1 updated" in server.load("items", "item,title,price\nNA,New,2\n007,Bond,3\n")
    assert "0 added, 1 updated, 1 already there" in server.load("items", "item,price\nNA,2\n007,\n")
    expected = [(0, "7", None, None), (1, "007", "Bond", None), (2, "NA", "New", 2)]
    assert server.rows("SELECT id, name, title, price FROM items ORDER BY id") == expected


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("items", "item,title\na,One\na,One\na,Two", "line 4: item 'a' was listed before with other values"),
        ("items", "item,price\na,1\nb,2\nTotal,3", "line 4: item 'Total' looks like a row of totals"),
        ("items", "item,pick\na,maybe", "line 2: pick 'maybe' is neither yes nor no"),
        ("items", "item,app_class\na,fast", "is none of conversational"),
        ("items", "item,timezone\na,Narnia", "is not the name of a time zone"),
        ("trust", "user,trusted,weight\na,b,-1", "line 2: weight '-1' is not between"),
        ("tags", "user,item,tag\na,b,", "line 2: tag is empty"),
    ],
)
def test_bad_rows_of_other_kinds(server, kind, text, message):
    assert message in server.load(kind, text, ok=False)


def test_trust_and_tags(server):
    assert "3 read, 2 added, 0 already there, 1 left out" in server.load("trust", "user,trusted\na,b\nb,a\na,a")
    assert "0 added, 1 updated, 1 already there" in server.load("trust", "user,trusted,weight\na,b,1\nb,a,0.5")
    assert "2 read, 1 added, 1 already there" in server.load("tags", "user,item,tag\na,i,Jazz\na,i,jazz")
    server.rows("UPDATE users SET shares = FALSE WHERE name = 'a'")
    with server.store() as store:
        trust = stored_dataset(store).trust
    assert (trust.weight.tolist(), trust.shared.tolist()) == ([1, 0.5], [True, False])


def test_exported_formulas_stay_text(server):
    server.load("events", "user,item,lat,lon,note\n=1+1,-5,-33.5,151,@SUM(A1)\n")
    (row,) = server.csv("export", "events")
    assert row == {"user": "'=1+1", "item": "-5", "lat": "-33.5", "lon": "151.0", "note": "'@sum(a1)"}


@given(st.dictionaries(st.sampled_from(["a", "é", 'q"']), TRIMMED.filter(lambda text: text[0] != "'"), max_size=3))
def test_a_files_context_is_stored_as_a_devices_is(context):
    table = {"user": ["u"], "item": ["i"]} | {name: [value] for name, value in context.items()}
    assert read_events(table, ReadOptions()).frame["context"][0] == encode_context(context)


EVENT = st.fixed_dictionaries(
    {
        "user": st.none() | TRIMMED,
        "item": TRIMMED,
        "action": st.sampled_from([None, "like", "buy"]),
        "rating": st.none() | st.floats(-1e6, 1e6),
        "time_s": st.integers(0, 2_000_000_000),
        "utc_offset_s": st.sampled_from([0, 7200, -19_800]),
        "lat": st.floats(-90, 90),
        "lon": st.floats(-180, 180),
        "context": st.dictionaries(NAMES, TRIMMED, max_size=3).map(encode_context),
    }
)


@settings(max_examples=12)
@given(st.lists(EVENT, min_size=1, max_size=5))
def test_whatever_devices_sent_survives_export_and_import(tmp_path_factory, events):
    first, second = (Operator(tmp_path_factory.mktemp("copy") / "server") for _ in range(2))
    with first.store() as store, store.write() as connection:
        users = ensure_users(connection, [event["user"] for event in events if event["user"]])
        items = ensure_items(connection, [event["item"] for event in events], withheld=True)
        rows = [event | {"user_id": users.get(event["user"]), "item_id": items[event["item"]]} for event in events]
        connection.execute(schema.events.insert(), rows)
    exported = first("export", "events").stdout_bytes
    assert f" 0 added, {len(events)} already there" in first.load("events", exported)
    assert first.rows("SELECT DISTINCT withheld FROM items") == [(1,)]
    second.load("events", exported)
    assert second("export", "events").stdout_bytes == exported
