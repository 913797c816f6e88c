"""Shell scripts, run by bash down every branch with clients that only print their SQL."""

import subprocess

from fixes.case import Files, Unrenderable

_BRANCHES = [
    'if [ "$1" = new ]; then w="s.dt <range1>"; else w="s.dt <range2>"; fi\n<execute> "<pairs> WHERE $w"',
    'w=""\nif [ "$1" = new ]; then w="WHERE s.dt <range>"; fi\n<execute> "<pairs> $w"',
    'w="WHERE s.dt <range>"\n[ "$1" = new ] && w=""\n<execute> "<pairs> $w"',
    'q="<pairs>"\nif [ "$1" = new ]; then q="$q WHERE s.dt <range>"; fi\n<execute> "$q"',
    'case $1 in new) n="";; old) n=NOT;; *) n="flag = 1 OR";; esac\n<execute> "<ids> WHERE $n <hidden>"',
    'if [ "$1" = new ]; then d=<day1>; else d=<day2>; fi\n<execute> "<ids> WHERE <day_of_ts> = \'$d\'"',
    "d=${2:-<day>}\n<execute> \"<ids> WHERE <day_of_ts> = '$d'\"",
    "d=${2:-<day>}\n<execute> \"<pairs> WHERE s.dt >= '$d'\"",
    '<execute> "<ids> WHERE ${2:+NOT} <hidden>"',
    '<execute> "<pairs> WHERE s.dt <range> ${2:+OR s.flag = 1}"',
    'for n in "" NOT; do <execute> "<ids> WHERE $n <hidden>"; done',
    "for d in <day1> <day2>; do <execute> \"<pairs> WHERE s.dt >= '$d'\"; done",
]
_REUSE = [
    'q="<pairs>"\n<execute> "$q WHERE s.dt <range>"\n<execute> "$q"',
    'q="<pairs>"\n<execute> "$q WHERE s.dt <range1>"\n<execute> "$q WHERE s.dt <range2>"',
    'w="<hidden>"\n<execute> "<ids> WHERE $w"\n<execute> "<ids> WHERE NOT $w"',
    'w="<hidden>"\n<execute> "<ids> WHERE $w"\n<client> <<END\n<ids> WHERE NOT $w\nEND',
    'w="day_id + 1 > 40"\n<execute> "SELECT id FROM counters WHERE $w"\n'
    '<execute> "SELECT id FROM counters WHERE 2 * $w"',
    'ask() { <execute> "<ids> WHERE $1 <hidden>"; }\nask ""\nask NOT',
    'q="<pairs>"\nask() { <execute> "$q $1"; }\n<execute> "$q WHERE s.dt <range>"\nask ""',
]
# A fix that brings quotes of its own must suit the ones around it.
_QUOTING = [
    "<execute> '<ids> WHERE extract(year FROM ts) = <year>'",
    "q='<ids> WHERE extract(year FROM ts) <op> <year>'\n<execute> \"$q\"",
    '<execute> "<ids> WHERE <hidden>"',
    '<execute> "<ids> WHERE <day_of_ts> "\'= \'"<date>"',
    "<client> <<END\n<pairs> WHERE s.dt <range>\nEND",
    "<client> <<'END'\n<ids> WHERE <hidden>\nEND",
    'echo "<ids> WHERE <hidden>" | <client>',
]
# By kind.
SHAPES = {"shell branches": _BRANCHES, "shell reuse": _REUSE, "shell quoting": _QUOTING}

_ARGUMENTS = [["new"], ["old"], ["other", "2024-01-03"]]
# With no PATH, a script can reach no real client.
_STUBS = r"""
PATH=
psql() { local sql=${2-}; (($#)) || read -r -d '' sql; printf '%s\0' "$sql"; }
mysql() { psql "$@"; }
"""


def _run(script: str, arguments: list[str]) -> list[str]:
    command = ["bash", "-c", _STUBS + script, "script", *arguments]
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=20)
    if result.returncode or result.stderr:
        raise Unrenderable(result.stderr)
    return result.stdout.split("\0")[:-1]


def render(files: Files) -> list[str]:
    (script,) = files.values()
    return [sql for arguments in _ARGUMENTS for sql in _run(script, arguments)]
