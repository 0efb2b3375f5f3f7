"""A tiny synthetic data set: two circles of people, each with its own dozen places."""

import random

HERE = (60.17, 24.94)
NOON = "2026-03-04T12:00:00"
CATEGORIES = ("cafe", "museum")


def import_and_train(server):
    """Users are `u0` to `u19`, and items `i0` to `i23`. The even people go to the even places."""
    draw = random.Random(0)
    items = ["item,title,category,lat,lon,price"]
    items += [
        f"i{i},{CATEGORIES[i % 2]} number {i},{CATEGORIES[i % 2]},{60.17 + i / 1000},24.94,{i}" for i in range(24)
    ]
    events = ["user,item,time,rating"]
    events += [
        f"u{u},i{2 * draw.randrange(12) + u % 2},{1_770_000_000 + draw.randrange(2_000_000)},{draw.randint(3, 5)}"
        for u in range(20)
        for _ in range(8)
    ]
    for kind, lines in (("items", items), ("events", events)):
        path = server.folder.parent / f"{kind}.csv"
        path.write_text("\n".join(lines))
        server("import", kind, path)
    server("train", "--repeats")
    return server
