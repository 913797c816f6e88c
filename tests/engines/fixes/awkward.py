"""Queries that look easy to fix, but where the obvious rewrite changes the rows or fails."""

from fixes.grammar import Grammar


def _joins(left: str, right: str, value: str) -> list[str]:
    """A range or a list on one side of a join, either way round."""
    tests = [f"<order> <{value}>", f"BETWEEN <{value}1> AND <{value}2>", f"IN (<{value}1>, <{value}2>)"]
    joins = ["JOIN", "JOIN", "LEFT JOIN"]
    return [
        f"SELECT a.id, b.id FROM {a} a {join} {b} b ON a.k = b.k WHERE a.k {test}"
        for a, b in [(left, right), (right, left)]
        for join in joins
        for test in tests
    ]


_SHAPES: Grammar = {
    "collations": _joins("varchars", "<collated>", "word") + _joins("<collated1>", "<collated2>", "word"),
    "padding": _joins("chars", "<unpadded>", "padded"),
    "widths": _joins("<narrow>", "<wide>", "large"),
    "dates and times": [
        *_joins("days", "<timed>", "moment"),
        *_joins("moments", "<timed>", "moment"),
        "SELECT a.id, b.id FROM moments a JOIN days b ON CAST(a.k AS date) = b.k WHERE a.k <order> <moment>",
        "SELECT id FROM days WHERE <step> <op> <moment>",
        "SELECT id FROM days WHERE <day_of_k> <op> <moment>",
        "SELECT id FROM <timed> WHERE <day_of_k> <op> <moment>",
        "SELECT id FROM <timed> WHERE <step> <op> <moment>",
    ],
    "rounding": [
        "<ids> WHERE <day_of_ts> <op> <rounded>",
        "<ids> WHERE <shifted> <op> <rounded>",
        "<ids> WHERE <day_of_ts> IN (<rounded>, <date>)",
    ],
    "extremes": [
        "SELECT id FROM <far> WHERE <not><step> <op> <date>",
        "SELECT id FROM <far> WHERE <not><step> <op> <far_date>",
        "SELECT id FROM far_moments WHERE <not><day_of_k> <op> <far_date>",
        "SELECT id FROM <far> WHERE <not>extract(year FROM k) <op> <far_year>",
        "SELECT id FROM <far> WHERE <not><day_of_k> BETWEEN <date> AND <far_date>",
        "SELECT id FROM <integers> WHERE <not>k <plus> <op> <limit>",
    ],
    "grouping": [
        "SELECT count(*) FROM taps GROUP BY <day_of_ts> HAVING <day_of_ts> <op> <date>",
        "SELECT <day_of_ts> AS d, count(*) FROM taps GROUP BY 1 HAVING <day_of_ts> <op> <date>",
        "SELECT <day_of_ts> AS d, count(*) FROM taps GROUP BY d HAVING d <op> <date>",
        "SELECT ts, count(*) FROM taps GROUP BY ts HAVING <hidden>",
        "SELECT day_id + 1 AS n, count(*) FROM counters GROUP BY day_id + 1 HAVING day_id + 1 <op> 40",
        "SELECT s.dt, count(*) FROM <join> GROUP BY s.dt HAVING s.dt <range>",
        "SELECT s.dt, count(*) FROM <join> GROUP BY <rollup> HAVING s.dt <range> OR s.dt IS NULL",
        "SELECT count(*) FROM <join> GROUP BY s.flag HAVING max(s.dt) <range>",
    ],
    "negation": [
        "<ids> WHERE NOT <hidden1> AND NOT (<hidden2> AND flag = 1)",
        "<ids> WHERE NOT NOT <hidden>",
        "<ids> WHERE <hidden> <truth>",
        "<ids> WHERE (<hidden>) <truth>",
        "<ids> WHERE <day_of_ts> NOT IN (<date1>, <date2>)",
        "<ids> WHERE <not><day_of_ts> <not>IN (<date>, NULL)",
        "<ids> WHERE <day_of_ts> NOT BETWEEN <date1> AND <date2>",
        "<pairs> WHERE NOT <side>.dt <range>",
        "SELECT s.id, k.id FROM <left_join> WHERE NOT (<side>.dt <range> AND k.flag = 1)",
        "SELECT s.id, k.id FROM <left_join> WHERE k.id IS NULL AND s.dt <range>",
    ],
    # The planner sees that these can match nothing. Rewriting only one side would hide that from it.
    "contradictions": [
        "<ids> WHERE <day_of_ts> = <moment1> AND <day_of_ts> = <moment2>",
        "<ids> WHERE <day_of_ts> <order> <moment> AND <day_of_ts> IN (<date1>, <date2>)",
        "<ids> WHERE <day_of_ts> >= <date> AND <day_of_ts> < <date>",
        "<ids> WHERE <day_of_ts> = <date> AND <day_of_ts> <> <date>",
        "<ids> WHERE extract(year FROM ts) = 2023 AND extract(year FROM ts) = 2024",
        "SELECT id FROM counters WHERE day_id + 1 < 40 AND day_id + 1 >= 40.5",
        "SELECT id FROM counters WHERE day_id + 1 = 42 AND day_id + 1 = 43",
    ],
    "subqueries": [
        "SELECT id FROM (SELECT id, ts FROM taps) t WHERE <hidden>",
        "SELECT id FROM (SELECT id, <day_of_ts> AS ts FROM taps) t WHERE ts <op> <date>",
        "SELECT id FROM (SELECT id, ts FROM taps UNION ALL SELECT id, dt FROM shops) t WHERE <hidden>",
        "SELECT n FROM (SELECT day_id AS n FROM counters UNION ALL SELECT id / 2.0 FROM shops) t"
        " WHERE n + 1 <op> 40",
        "SELECT id FROM counters WHERE id <not>IN (SELECT day_id FROM counters WHERE day_id + 1 <op> 40)",
        "SELECT id FROM shops s WHERE s.dt <range> AND <not>EXISTS (SELECT 1 FROM stock k WHERE k.dt = s.dt)",
        "SELECT id FROM shops s WHERE s.dt <range> AND s.dt <not>IN (SELECT k.dt FROM stock k)",
        "SELECT id FROM (SELECT s.id, s.dt FROM <join>) j WHERE dt <range>",
        "SELECT s.id, k.id FROM shops s JOIN (SELECT id, dt FROM stock) k ON s.dt = k.dt WHERE s.dt <range>",
        "SELECT k.id FROM (SELECT dt FROM shops WHERE dt <range>) s <outer> JOIN stock k ON s.dt = k.dt",
        "WITH j AS <inline>(SELECT dt FROM shops WHERE dt <range>) SELECT id FROM stock k"
        " WHERE <not>EXISTS (SELECT 1 FROM j WHERE j.dt = k.dt)",
        "SELECT id FROM stock k WHERE <not>EXISTS (SELECT 1 FROM shops s WHERE s.dt = k.dt AND s.dt <range>)",
        "SELECT n FROM (SELECT s.dt, count(*) OVER (ORDER BY s.dt) AS n FROM <join>) j WHERE dt <range>",
        "WITH j AS <inline>(SELECT s.id, s.dt FROM <join>)"
        " SELECT id FROM j WHERE dt <range> UNION ALL SELECT count(*) FROM j",
        "WITH j AS <inline>(SELECT id, dt FROM stock)"
        " SELECT s.id, (SELECT count(*) FROM j) FROM shops s JOIN j ON s.dt = j.dt WHERE s.dt <range>",
    ],
}
_PIECES: Grammar = {
    "not": ["", "", "NOT "],
    "outer": ["", "LEFT", "RIGHT"],
    "truth": ["IS TRUE", "IS NOT TRUE", "IS FALSE", "IS NOT FALSE", "IS NULL"],
    "padded": ["'a'", "'a '", "'b'", "'b '", "'n  '", "'a    z'"],
    "wide": ["ints", "bigints", "bigints"],
    "integers": ["<narrow>", "<wide>"],
    "number": ["10", "40000", "-40000", "3000000000", "9223372036854775807"],
    "large": ["<number>", "'<number>'", "'<number>'"],
    "plus": ["+ 1", "- 1", "+ 40000", "- 3000000000"],
    "limit": ["<number>", "'10'", "0", "32767", "2147483647", "-2147483648", "-9223372036854775807"],
    "moment": ["<date>", "'<day> 12:30:00'", "'<day> 12:30:00'", "TIMESTAMP '<day> 12:30:00'", "<cut>"],
    "cut": ["CAST('<day> 12:30:00' AS date)", "CAST(TIMESTAMP '<day> 12:30:00' AS date)"],
    "fine": ["23:59:59.5", "23:59:59.9999994", "23:59:59.9999999", "00:00:00.0000004", "00:00:00.4"],
    "far": ["far_days", "far_moments"],
    "far_year": ["0", "1", "1000", "2024", "9999", "9999", "10000"],
}
_BY_ENGINE: dict[str, Grammar] = {
    "postgres": {
        "collated": ["unicode_texts", "swedish_texts", "caseless_texts"],
        "unpadded": ["texts", "varchars"],
        "narrow": ["smallints", "smallints", "ints"],
        "timed": ["moments", "seconds", "instants"],
        "shifted": ["ts + interval '1 day'", "ts - interval '1 hour'", "date_trunc('second', ts)"],
        "rounded": [
            "'<day> <fine>'::timestamp(0)",
            "CAST('<day> <fine>' AS timestamp(0))",
            "TIMESTAMP(0) '<day> <fine>'",
            "TIMESTAMP '<day> <fine>'",
            "'<day> <fine>'",
            "TIMESTAMP '<day> 23:59:60'",
            "'<day> 23:59:60'",
            "TIMESTAMP '<day> 24:00:00'",
            "TIMESTAMP '<day> 00:00:00+02'",
            "TIMESTAMPTZ '<day> 00:00:00+00'",
        ],
        "day_of_k": ["k::date", "date_trunc('day', k)", "date_trunc('year', k)"],
        "step": ["k + interval '1 day'", "k - interval '1 day'"],
        "far_date": ["DATE '9999-12-31'", "'9999-12-31'", "DATE '0001-01-01'", "'infinity'", "'-infinity'"],
        "inline": ["", "NOT MATERIALIZED "],
        "rollup": ["ROLLUP (s.dt)"],
    },
    "mysql": {
        "collated": ["binary_texts", "cased_texts", "latin_texts", "latin_tables", "byte_strings"],
        "unpadded": ["varchars", "binary_texts", "byte_strings"],
        "narrow": ["tinyints", "smallints", "unsigned_ints"],
        "timed": ["moments", "seconds"],
        "shifted": ["ts + INTERVAL 1 DAY", "date_sub(ts, INTERVAL 1 HOUR)", "CAST(ts AS datetime)"],
        "rounded": [
            "CAST('<day> <fine>' AS datetime)",
            "CAST('<day> <fine>' AS datetime(3))",
            "CAST('<day> <fine>' AS date)",
            "TIMESTAMP '<day> <fine>'",
            "'<day> <fine>'",
            "'<day> 23:59:60'",
            "TIMESTAMP '<day> 00:00:00+02:00'",
        ],
        "day_of_k": ["date(k)", "CAST(k AS date)"],
        # Adding a bare number makes a number of the date.
        "step": ["k + INTERVAL 1 DAY", "k - INTERVAL 1 DAY", "date_add(k, INTERVAL 7 DAY)", "k + 1"],
        "far_date": ["DATE '9999-12-31'", "'9999-12-31'", "DATE '0001-01-01'", "'1000-01-01'"],
        "inline": [""],
        "rollup": ["s.dt WITH ROLLUP"],
    },
}
_ZERO_DATES = [
    "SELECT id FROM zero_moments WHERE <not><day_of_k> <op> <date>",
    "SELECT id FROM zero_days WHERE <not>year(k) <op> <far_year>",
    "SELECT id FROM zero_days WHERE <not><step> <op> <date>",
]


def shapes(engine: str) -> Grammar:
    """By kind."""
    return _SHAPES | ({"zero dates": _ZERO_DATES} if engine == "mysql" else {})


def pieces(engine: str) -> Grammar:
    return _PIECES | _BY_ENGINE[engine]
