"""Compares the rows that filters choose with those that DuckDB chooses, on one Parquet file.

    python scripts/compare_duckdb.py target/debug/mapsieve [--seed N] [--random N] [--folder DIR]

Needs duckdb and pyarrow. The filters are those in duckdb_predicates.sql, and seeded random ones.
DuckDB's session has the zone of the column `ny`, since mapsieve reads a time in its column's zone.
"""

import argparse
import csv
import json
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 600
ZONE = "America/New_York"
WORDS = [
    "Main St",
    "main st",
    " Oak Ave ",
    "Zürich",
    "Straße 5",
    "O'Hare",
    "50%",
    "a_b",
    "a\\b",
    "",
]
WORDS += ["東京", "Café du Nord", "I-95", "A1", "bridge", "Old Bridge Rd", "a,b,c", "x@example.org"]
KINDS = ["cafe", "bar", "shop", "park", "Bank"]
# Times gather round the two clock changes, the turn of a year and a leap day.
DAYS = [datetime(2024, 3, 10), datetime(2024, 11, 3), datetime(2024, 12, 31), datetime(2024, 2, 29)]


def write_table(path: Path, dice: random.Random) -> None:
    pick, between = dice.choice, dice.randint

    def moment() -> datetime:
        near = timedelta(minutes=30 * between(-100, 100))
        far = timedelta(seconds=between(-(10**7), 10**7), milliseconds=pick([0, 0, 250]))
        return pick(DAYS) + pick([near, near, far])

    def day() -> date:
        return moment().date()

    def maybe(value: object) -> object:
        return None if dice.random() < 0.1 else value

    def nested() -> str:
        value = {"kind": maybe(pick(KINDS)), "n": between(0, 9), "ok": pick([True, False])}
        return json.dumps(
            value | {"a": {"b": between(0, 3)}, "xs": dice.sample(KINDS, between(0, 3))}
        )

    text, names = pa.string(), pa.struct([("primary", pa.string()), ("rank", pa.int32())])
    source = pa.struct([("dataset", text), ("confidence", pa.float64())])
    columns: dict[str, tuple[pa.DataType, Callable[[], object]]] = {
        "i": (pa.int32(), lambda: between(-20, 100)),
        "n": (pa.int64(), lambda: between(0, 9)),
        "small": (pa.uint8(), lambda: between(0, 255)),
        "big": (pa.int64(), lambda: 2**53 + between(-3, 3)),
        "huge": (pa.uint64(), lambda: 2**64 - between(1, 5)),
        "x": (pa.float64(), lambda: pick([between(-40, 400) / 4, dice.uniform(-10, 100), -0.0])),
        "odd": (pa.float64(), lambda: pick([float("nan"), float("inf"), 1.0, -1.0, 0.0])),
        "mag": (pa.float32(), lambda: between(-45, 45) / 10),
        "fare": (pa.decimal128(9, 2), lambda: Decimal(pick([10, 20, between(-500, 5000)])) / 100),
        "tip": (pa.decimal128(20, 3), lambda: Decimal(pick([100, 200, between(0, 9000)])) / 1000),
        "ok": (pa.bool_(), lambda: pick([True, False])),
        "s": (text, lambda: pick(WORDS)),
        "wide": (pa.large_string(), lambda: pick(WORDS)),
        "kind": (pa.dictionary(pa.int32(), text), lambda: pick(KINDS)),
        "code": (text, lambda: pick([str(between(0, 120)), "007", "1.5", "n/a"])),
        "digits": (text, lambda: str(between(0, 120))),
        "iso": (text, lambda: moment().isoformat(" ", "seconds")),
        "us": (text, lambda: day().strftime("%m/%d/%Y")),
        "hhmm": (text, lambda: f"{between(0, 23)}:{pick(['00', '30'])}"),
        "ymd": (pa.int32(), lambda: int(day().strftime("%Y%m%d"))),
        "secs": (pa.int64(), lambda: int(moment().replace(tzinfo=UTC).timestamp())),
        "d": (pa.date32(), day),
        "d2": (pa.date32(), day),
        "t": (pa.time64("us"), lambda: time(between(0, 23), pick([0, 30]), pick([0, 0, 15]))),
        "ts": (pa.timestamp("us"), moment),
        "ts2": (pa.timestamp("ms"), moment),
        "fine": (pa.timestamp("ns"), moment),
        "ny": (pa.timestamp("us", ZONE), lambda: moment().replace(tzinfo=UTC)),
        "ny2": (pa.timestamp("ms", ZONE), lambda: moment().replace(tzinfo=UTC)),
        "wait": (pa.duration("s"), lambda: timedelta(minutes=between(0, 3000))),
        "names": (names, lambda: {"primary": maybe(pick(WORDS)), "rank": maybe(between(1, 5))}),
        "sources": (
            pa.list_(source),
            lambda: [
                {"dataset": maybe(pick(KINDS)), "confidence": between(0, 10) / 10}
                for _ in range(between(0, 3))
            ],
        ),
        "labels": (
            pa.list_(text),
            lambda: [maybe(kind) for kind in dice.sample(KINDS, between(0, 3))],
        ),
        "nums": (
            pa.list_(pa.int32()),
            lambda: [maybe(between(0, 9)) for _ in range(between(0, 4))],
        ),
        "tags": (
            pa.map_(text, text),
            lambda: [
                (key, pick(KINDS)) for key in dice.sample(["name", "amenity", "a:b"], between(0, 3))
            ],
        ),
        "j": (pa.json_(), nested),
        "doc": (text, nested),
        "addr.city": (text, lambda: pick(WORDS)),
    }
    table = {
        name: pa.array([maybe(make()) for _ in range(ROWS)], kind)
        for name, (kind, make) in columns.items()
    }
    points = [struct.pack("<BIdd", 1, 1, row / 10, 45) for row in range(ROWS)]
    geo = {"version": "1.1.0", "primary_column": "geometry"}
    about = geo | {"columns": {"geometry": {"encoding": "WKB", "geometry_types": ["Point"]}}}
    whole = pa.table({"id": range(ROWS), **table, "geometry": points})
    pq.write_table(whole.replace_schema_metadata({"geo": json.dumps(about)}), path)


# For each type, the forms without operands and those with them. `<type>` stands for an operand.
LEAVES = {
    "int": (
        "i ; n ; 0 ; 1 ; 3 ; 10 ; (-2) ; names.rank ; nums[1] ; nums[-1] ; len(labels) ; "
        "(j->>'n')::INT"
    ),
    "exact": "fare ; tip ; 0.1 ; 0.3 ; 2.50 ; 12.345 ; i",
    "real": "x ; mag ; 4.1::FLOAT ; 2.5e0 ; sources[1].confidence",
    "text": (
        "s ; wide ; kind ; code ; 'bar' ; 'a' ; '' ; names.primary ; labels[1] ; tags['name'] ; "
        "(j->>'kind')"
    ),
    "date": "d ; d2 ; DATE '2024-03-10' ; DATE '2024-11-03'",
    "time": "ts ; ts2 ; TIMESTAMP '2024-03-10 02:30:00' ; TIMESTAMP '2024-11-03 01:30:00'",
    "zoned": "ny ; ny2",
    "span": (
        "INTERVAL 1 DAY ; INTERVAL '90 minutes' ; INTERVAL 1 MONTH ; INTERVAL '2 days 3 hours' ; "
        "INTERVAL 24 HOUR ; INTERVAL (n) DAY"
    ),
    "test": "ok ; (kind = 'bar') ; (i > 30) ; list_contains(labels, 'bar') ; (t > '9:00')",
}
BRANCHES = {
    "int": (
        "(<int> + <int>) ; (<int> - <int>) ; (<int> * <int>) ; (<int> % 7) ; (<int> // 3) ; "
        "abs(<int>) ; length(<text>) ; strpos(<text>, 'a') ; <part>(<time>) ; <part>(<zoned>) ; "
        "(<date> - <date>) ; date_diff('<unit>', <time>, <time>) ; CAST(<exact> AS INT) ; "
        "CAST(<real> AS BIGINT) ; <test>::INT ; sign(<exact>) ; round(<int>, -1)"
    ),
    "exact": (
        "(<exact> + <exact>) ; (<exact> - <int>) ; (<exact> * 1.5) ; round(<exact>, 1) ; "
        "floor(<exact>) ; ceil(<exact>) ; trunc(<exact>) ; (<exact> % 2.5) ; abs(<exact>) ; "
        "(-<exact>)"
    ),
    "real": (
        "(<real> + <real>) ; (<real> * 2.5) ; (<real> - <int>) ; (<real> / 4) ; abs(<real>) ; "
        "(<int> / nullif(<int>, 0)) ; round(<real>) ; round(<real>, 1) ; floor(<real>) ; "
        "sqrt(abs(<real>)) ; (<exact>)::DOUBLE ; epoch(<time>)"
    ),
    "text": (
        "lower(<text>) ; upper(<text>) ; trim(<text>) ; (<text> || <text>) ; "
        "concat(<text>, <int>) ; substr(<text>, <place>, <place>) ; left(<text>, <place>) ; "
        "right(<text>, <place>) ; replace(<text>, 'a', <text>) ; "
        "split_part(<text>, ' ', <place>) ; (<text>)[<place>:<place>] ; (<int>)::VARCHAR ; "
        "d::VARCHAR ; lpad(<text>, 5, '0') ; regexp_extract(<text>, '[a-z]+')"
    ),
    "date": "(<date> + <place>) ; (<time>)::DATE ; (<zoned>)::DATE ; last_day(<date>)",
    "time": (
        "(<time> + <span>) ; (<time> - <span>) ; (<date> + <span>) ; "
        "date_trunc('<unit>', <time>) ; (<zoned> AT TIME ZONE 'Asia/Kolkata') ; "
        "(<zoned>)::TIMESTAMP"
    ),
    "zoned": (
        "(<zoned> + <span>) ; (<zoned> - <span>) ; date_trunc('<unit>', <zoned>) ; "
        "(<time> AT TIME ZONE 'America/New_York')"
    ),
    "span": "(<time> - <time>) ; (<zoned> - <zoned>)",
    "test": (
        "(<test> AND <test>) ; (<test> OR <test>) ; (NOT <test>) ; (<test> IS NOT TRUE) ; "
        "(<any> <sign> <any>) ; (<any> <sign> <any>) ; (<any> <sign> <any>) ; (<any> IS NULL) ; "
        "(<any> BETWEEN <any> AND <any>) ; (<any> IN (<any>, <any>, <any>)) ; "
        "(<any> NOT IN (<any>, <any>)) ; (<any> IS DISTINCT FROM <any>) ; "
        "(<int> <sign> <exact>) ; (<real> <sign> <exact>) ; (<date> <sign> <time>) ; "
        "(<zoned> <sign> <time>) ; (<text> LIKE <pattern>) ; (<text> ILIKE <pattern>) ; "
        "contains(<text>, <text>) ; (<int> <sign> ANY(nums)) ; (<int> <sign> ALL(nums)) ; "
        "list_contains(labels, <text>)"
    ),
}
CHOICES = (
    "coalesce(<own>, <own>) ; CASE WHEN <test> THEN <own> ELSE <own> END ; "
    "nullif(<own>, <own>) ; greatest(<own>, <own>) ; least(<own>, <own>) ; "
    "CASE WHEN <test> THEN <own> END"
)
WORD_LISTS = {
    "sign": "= <> < <= > >=",
    "part": "year month day hour minute dayofweek week quarter dayofyear",
    "unit": "year quarter month week day hour minute",
    "place": "0 1 2 3 5 -1 -3",
    "pattern": "'%a%' 'b%' '%st' '_a%' '%\\%' '%r_d%' ''",
}


def generate(kind: str, depth: int, dice: random.Random) -> str:
    if kind in WORD_LISTS:
        return dice.choice(WORD_LISTS[kind].split())
    chance = dice.random()
    if depth == 0 or (kind != "test" and chance < 0.3):
        return dice.choice(LEAVES[kind].split(" ; "))
    form = dice.choice((CHOICES if chance > 0.88 else BRANCHES[kind]).split(" ; "))
    form = form.replace("<own>", f"<{kind}>").replace("<any>", f"<{dice.choice(list(LEAVES))}>")
    return re.sub(r"<([a-z]+)>", lambda operand: generate(operand[1], depth - 1, dice), form)


def fixed_predicates() -> list[tuple[str, str]]:
    """Each filter, and the one that asks DuckDB the same."""
    lines = Path(__file__).with_name("duckdb_predicates.sql").read_text("utf-8").splitlines()
    parts = [line.split(" -- DuckDB: ") for line in lines if line and not line.startswith("--")]
    return [(part[0], part[-1]) for part in parts]


def chosen_by_mapsieve(program: str, table: Path, number: int, predicate: str) -> set[int] | str:
    output = table.with_name(f"{number}.csv")
    command = [program, "query", str(table), f"--where={predicate}", "-o", str(output)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode != 0:
        return done.stderr.strip()
    with output.open(encoding="utf-8", newline="") as file:
        rows = {int(row["id"]) for row in csv.DictReader(file)}
    output.unlink()
    return rows


def compare(program: str, folder: Path, seed: int, count: int) -> int:
    dice, table = random.Random(seed), folder / "table.parquet"
    write_table(table, dice)
    database = duckdb.connect()
    database.execute(f"SET TimeZone = '{ZONE}'")
    database.execute(
        "CREATE TABLE rows AS SELECT * EXCLUDE (geometry) FROM read_parquet(?)", [str(table)]
    )
    fixed = fixed_predicates()
    cases = fixed + [
        (text, text) for text in (generate("test", dice.randint(2, 4), dice) for _ in range(count))
    ]
    tally: Counter[str] = Counter()
    with ThreadPoolExecutor(2) as pool:
        ours = pool.map(
            lambda n: chosen_by_mapsieve(program, table, n, cases[n][0]), range(len(cases))
        )
        for number, ((predicate, theirs), found) in enumerate(zip(cases, ours, strict=True)):
            group = "fixed" if number < len(fixed) else "random"
            try:
                rows = database.execute(f"SELECT id FROM rows WHERE {theirs}").fetchall()
            except duckdb.Error as error:
                # A random filter may overflow one of DuckDB's narrower types.
                is_excused = group == "random" and "overflow" in str(error).lower()
                tally[f"{group}: {'overflow in DuckDB' if is_excused else 'FAILED'}"] += 1
                if not is_excused:
                    print(f"{predicate}\n  DuckDB: {str(error).splitlines()[0]}")
                continue
            expected = {row[0] for row in rows}
            if found == expected:
                tally[
                    f"{group}: agree on {'some rows' if 0 < len(expected) < ROWS else 'none or all'}"
                ] += 1
                continue
            tally[f"{group}: FAILED"] += 1
            if not isinstance(found, str):
                found = f"{len(found)} rows, not {len(expected)}; ids {sorted(found ^ expected)[:5]} differ"
            print(f"{predicate}\n  {found}")
    print(f"DuckDB {duckdb.__version__}, seed {seed}")
    for outcome, times in sorted(tally.items()):
        print(f"{times:6} {outcome}")
    return int(any("FAILED" in outcome for outcome in tally))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--random", type=int, default=1000, help="how many random filters")
    parser.add_argument("--folder", type=Path, help="keep the table here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return compare(
            options.program, options.folder or Path(scratch), options.seed, options.random
        )


if __name__ == "__main__":
    sys.exit(main())
