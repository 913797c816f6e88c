"""Jinja templates and dbt models, rendered by Jinja itself down every branch."""

from itertools import product

import jinja2

from fixes.case import Files, Unrenderable

_BRANCHES = [
    "<pairs> {% if params.a %} WHERE s.dt <range1> {% else %} WHERE s.dt <range2> {% endif %}",
    "<pairs> {% if not params.a %} WHERE <side>.dt <range> {% endif %}",
    "<pairs> WHERE s.dt <range> {% if params.a %} OR s.flag = 1 {% endif %}",
    "<pairs> WHERE {{ 'NOT' if params.a else '' }} s.dt <range>",
    "<pairs> WHERE s.dt {% if params.a %} < {% else %} >= {% endif %} <date>",
    "<pairs> WHERE s.dt >= '{{ ds }}'",
    "SELECT s.id, k.id FROM shops s {% if params.a %} LEFT {% endif %} JOIN stock k ON s.dt = k.dt"
    " WHERE s.dt <range>",
    "<ids> WHERE {% if params.a %} NOT {% endif %} <hidden>",
    "<ids> WHERE <hidden> {% if params.a %} IS NOT TRUE {% endif %}",
    "<ids> WHERE <day_of_ts> = DATE '<day>' {% if params.a %} + <a_day> {% endif %}",
    "<ids> WHERE <day_of_ts> = {% if params.a %} <date1> {% else %} <date2> {% endif %}",
    "<ids> {% if params.a %} WHERE <hidden1> {% elif not params.b %} WHERE NOT <hidden2> {% endif %}",
    "<ids> WHERE <day_of_ts> = '{{ params.day | default(\"<day>\") }}'",
]
_LOOPS = [
    "<pairs> WHERE s.dt <range> {% for n in range(2 if params.a else 0) %} OR s.flag = {{ n }} {% endfor %}",
    "<ids> WHERE {% for n in range(1 if params.a else 0) %} NOT {% endfor %} <hidden>",
    "<pairs> WHERE s.dt IN (<date1>, <date2> {% for day in params.days %}, '{{ day }}' {% endfor %})",
    "<pairs> WHERE s.dt <range> {% for day in params.days %} OR s.dt = '{{ day }}' {% endfor %}",
    "<ids> WHERE <day_of_ts> IN (<date> {% for day in params.days %}, '{{ day }}' {% endfor %})",
    "{% for word in ['', 'NOT'] %} <ids> WHERE {{ word }} <hidden>; {% endfor %}",
    "{% for day in ['<day1>', '<day2>'] %} <ids> WHERE <day_of_ts> = '{{ day }}'; {% endfor %}",
    "{% for day in ['<day1>', '<day2>'] %} <pairs> WHERE s.dt >= '{{ day }}'; {% endfor %}",
    "{% for n in [1, 2] %} <pairs> {% if loop.first %} WHERE s.dt <range> {% endif %}; {% endfor %}",
]
_REUSE = [
    "{% set n %}{% if params.a %}NOT{% endif %}{% endset %} <ids> WHERE {{ n }} <hidden>",
    "{% macro no(x) %}{{ 'NOT' if x else '' }}{% endmacro %}"
    " <ids> WHERE {{ no(params.a) }} <hidden>; <pairs> WHERE {{ no(params.b) }} s.dt <range>",
    "{% set w %}<hidden>{% endset %} <ids> WHERE {{ w }}; <ids> WHERE NOT {{ w }}",
    '{% set w = "<hidden>" %} <ids> WHERE {{ w }}; <ids> WHERE NOT {{ w }}',
    "{% set q %}<pairs>{% endset %} {{ q }} WHERE s.dt <range>; {{ q }}",
    "{% macro w() %}<hidden>{% endmacro %} <ids> WHERE {{ w() }}; <ids> WHERE NOT {{ w() }}",
    "{% macro q() %}<pairs>{% endmacro %} {{ q() }} WHERE s.dt <range1>; {{ q() }} WHERE s.dt <range2>",
    "{% macro q(day) %}<pairs> WHERE s.dt >= '{{ day }}'{% endmacro %} {{ q('<day1>') }}; {{ q('<day2>') }}",
    "{% macro q(n) %}<ids> WHERE {{ n }} <hidden>{% endmacro %} {{ q('') }}; {{ q('NOT') }}",
]
# By kind.
SHAPES = {"jinja branches": _BRANCHES, "jinja loops": _LOOPS, "jinja reuse": _REUSE}
MODELS = [
    "<pairs> {% if is_incremental() %} WHERE <side>.dt <range> {% endif %}",
    "<pairs> WHERE s.flag = 1 {% if is_incremental() %} AND s.dt <range> {% endif %}",
    "<pairs> WHERE s.dt {% if is_incremental() %} <range1> {% else %} <range2> {% endif %}",
    '<pairs> WHERE s.dt >= \'{{ var("day", "<day>") }}\'',
    "<pairs> {% if target.name == 'prod' %} WHERE s.dt <range> {% endif %}",
    "<ids> {% if is_incremental() %} WHERE <hidden> {% endif %}",
    "<ids> WHERE {% if not is_incremental() %} NOT {% endif %} <hidden>",
    '<ids> WHERE <day_of_ts> = \'{{ var("day", "<day>") }}\'',
    "<ids> WHERE {{ recent() }} UNION ALL <ids> WHERE NOT {{ recent() }}",
    "{{ pairs() }} WHERE s.dt <range> UNION ALL {{ pairs() }}",
]
_MACROS = "{% macro recent() %}<hidden>{% endmacro %}\n{% macro pairs() %}<pairs>{% endmacro %}"


def dbt_project(model: str) -> Files:
    return {
        "dbt_project.yml": "name: shop",
        "macros/parts.sql": _MACROS,
        "models/model.sql": "{{ config(materialized='incremental') }}\n" + model,
    }


def _context(first: bool, second: bool) -> dict[str, object]:
    given = {"day": "2024-01-03"} if second else {}
    days = ["2023-12-30", "2024-02-29"][: first + second]
    return {
        "ds": "2024-01-02",
        "params": {"a": first, "b": second, "days": days, **given},
        "config": lambda **settings: "",
        "is_incremental": lambda: first,
        "var": given.get,
        "target": {"name": "dev" if second else "prod"},
    }


def render(files: Files) -> list[str]:
    """dbt puts a project's macros in scope, which comes to the same as writing them first."""
    text = "".join(files[path] for path in sorted(files) if path.endswith(".sql"))
    try:
        template = jinja2.Template(text)
        scripts = [template.render(_context(*flags)) for flags in product([False, True], repeat=2)]
    except jinja2.TemplateError as error:
        raise Unrenderable(error) from error
    return [sql.strip() for script in scripts for sql in script.split(";") if sql.strip()]
