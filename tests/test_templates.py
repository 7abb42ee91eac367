import re

import jinja2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runband import limits
from runband.errors import InputError
from runband.templates import Template
from runband.templates.sandbox import FILTERS, METHODS, TESTS

VARIABLES = ("input", "choices", "row")
VALUES = {
    "input": " <b>Tom & {{ Jerry }}</b>\nline two ",
    "choices": ["red", "Green", "blue"],
    "row": {"topic": "cats", "n": 3, "price": 1.5, "docs": [{"id": 2}, {"id": 1}], "gap": None},
}


def render(source, **values):
    return Template(source, VARIABLES).render(**VALUES | values)


@pytest.mark.parametrize(
    "source",
    [
        "",
        "Q: {{ input }}\n\n",
        "{{ choices }} {{ row }} {# note #} {% raw %}{{ target }}{% endraw %} {input} {'a': {}}",
        "{% for c in choices %}{{ 'ABC'[loop.index0] }}) {{ c | title }}{{ ', ' if not loop.last }}"
        "{{ loop.cycle('x', 'y') }}{% else %}none{% endfor %}",
        "{% for k, v in row.items() if v %}{{ k }}={{ v }};{% endfor %}{{ row.keys() | list }}",
        "{{ row.docs | sort(attribute='id') | map(attribute='id') | join(', ') }}",
        "{{ row.docs | selectattr('id', 'odd') | first }} {{ choices | map('upper') | max }}",
        "{{ input | trim | replace('Tom', 'Spike') | indent(2) | center(70) | truncate(30) }}",
        "{{ input.strip().lower().split()[1:3] }} {{ '-'.join(choices) }} {{ input[::-1] }}",
        "{{ '%.2f, 100%%' % row.price }} {{ '%03d' | format(row.n) }} {{ row.price | round }}",
        "{{ row.n * 2 ** 3 - 7 // 2 }} {{ 2 ** -1 }} {{ '=' * 20 }} {{ row.n ~ 'x' }}",
        "{{ 1 < row.n < 3 }} {{ (1, 2) }} {{ {'a': [1]} }}",
        "{{ row.absent | default('none') }} {{ row.absent is defined }} {{ row.get('absent', 4) }}",
        "{% if 'topic' in row and row.gap is none %}yes{% elif input %}no{% endif %}",
        "{% set ns = namespace(t=0) %}{% for i in range(100) %}{% set ns.t = ns.t + i %}"
        "{% endfor %}{{ ns.t }}",
        "{% macro q(a, mark='?') %}{{ a }}{{ mark }}{% endmacro %}{{ q('a') }}{{ q(1, '!') }}",
        "{% set body %}a {{ input }}{% endset %}{% filter upper %}{{ body }}{% endfilter %}",
        "{% if row.n %}{% set a = 1 %}{% endif %}{% with b = a %} {{- b -}} {% endwith %}",
        "{{ input | wordwrap(8) }}{{ input | wordwrap(3, wrapstring='|') }}{{ input | striptags }}",
        "{{ dict(a=1, b=choices) }} {{ dict(row).topic }} {{ dict([('a', 1)]).items() | list }}",
        "{{ choices | batch(2, '-') | list }} {{ choices | slice(2) | list }} {{ row | pprint }}",
        "{% for g in row.docs | groupby('id') %}{{ g.grouper }}{{ g.list }}{{ g[0] }}{% endfor %}",
        "{{ input | e }} {{ input | urlencode }} {{ 'www.a.org' | urlize }} {{ input | safe }}",
        "{{ 2000 | filesizeformat }} {{ {'id': row.n} | xmlattr }} {{ input is escaped }}",
        "{% set comma = joiner() %}{% set side = cycler('l', 'r') %}{% for c in choices %}"
        "{{ comma() }}{{ side.next() }}{{ loop.changed(c | length > 3) }}{% endfor %}",
    ],
)
def test_renders_as_jinja_does(source):
    plain = jinja2.Environment(keep_trailing_newline=True).from_string(source)
    assert render(source) == plain.render(VALUES)


def test_tojson_keeps_text_and_order():
    assert render("{{ row | tojson }}", row={"z": "<é's>", "a": 1}) == '{"z": "<é\'s>", "a": 1}'


@pytest.mark.parametrize("name", ["cycler", "dict", "joiner"])
def test_a_variable_that_is_not_always_set_may_have_a_built_in_name(name):
    source = "{% if row.n %}{% set NAME = 'set' %}{% endif %}{{ NAME | default('unset') }}"
    texts = [render(source.replace("NAME", name), row={"n": n}) for n in (0, 1)]
    assert texts == ["unset", "set"]


def test_compiling_does_not_depend_on_earlier_renderings():
    assert render("{{ input | length }}", input="ab") == "2"
    assert render("{{ ['nan' | float] }} {{ 'inf' | float > row.n }}") == "[nan] True"


def test_a_template_cannot_change_its_values():
    row = {"cell": {"text": "a"}, "list": []}
    source = "{% set c = row.cell %}{% set c.text %}{{ c.text }}b{% endset %}{{ c.text }}"
    assert render(source, row=row) == "ab"
    with pytest.raises(InputError, match="'indent' cannot take those arguments"):
        render("{{ row.list | indent }}", row=row)
    assert row == {"cell": {"text": "a"}, "list": []}


@pytest.mark.parametrize("column", ["items", "values", "keys", "get", "copy", "_id", "__class__"])
def test_a_column_is_never_hidden_by_a_method(column):
    assert render(f"{{{{ row.{column} }}}}", row={column: "mine"}) == "mine"
    assert render(f"{{{{ row.a.{column} }}}}", row={"a": {column: "mine"}}) == "mine"
    with pytest.raises(InputError, match=f"no column '{column}'"):
        render(f"{{{{ row.{column} }}}}")


def test_columns_are_found_despite_case_and_spaces():
    source = "{{ row.topic }} {{ row['TOPIC'] }} {{ row.get('topic') }} {{ 'topic' in row }}"
    assert render(source, row={" Topic ": "cats"}) == "cats cats cats True"


@pytest.mark.parametrize(
    ("source", "uses", "columns"),
    [
        ("text", set(), set()),
        ("{% for c in choices %}{{ c }}{{ range(2) }}{% endfor %}", {"choices"}, set()),
        ("{{ input }}{{ row.a.b }}{{ row['c d'].strip() }}", {"input", "row"}, {"a", "c d"}),
        ("{{ row[input] }}", {"input", "row"}, None),
        ("{{ row['a.b'] }}", {"row"}, None),
        ("{{ row.a }}{{ row.items() }}", {"row"}, None),
        ("{% set r = row %}{{ r.a }}", {"row"}, None),
    ],
)
def test_knows_what_it_reads(source, uses, columns):
    template = Template(source, VARIABLES)
    assert (template.uses, template.columns) == (uses, columns)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ inptu }}", "no variable 'inptu'. Did you mean 'input'?"),
        ("{% if false %}{{ target }}{% endif %}", "never sees the target"),
        ("a\n{{ input }", "line 2 of the template: unexpected '}'"),
        ("{% if input %}", "endif"),
        ("{{ input | uper }}", "no filter 'uper'. Did you mean 'upper'?"),
        ("{{ choices | random }}", "no filter 'random'"),
        ("{{ lipsum() }}", "no variable 'lipsum'"),
        ("{% include 'other.txt' %}", "the only tags are"),
        ("{% autoescape true %}{% endautoescape %}", "the only tags are"),
        ("{{ range(*choices) }}", "Write them out"),
        ("{{ namespace(a=1, a=2) }}", "repeated"),
    ],
)
def test_refused_when_made(source, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Template(source, VARIABLES)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{{ row.topics }}", "no column 'topics'. Did you mean 'topic'?"),
        ("{{ [row.topics] }}", "no column 'topics'"),
        ("{{ row.topics | join }}", "no column 'topics'"),
        ("{% for t in row.topics %}{% endfor %}", "no column 'topics'"),
        ("{{ row.docs | map(attribute='idd') | list }}", "no field 'idd'. Did you mean 'id'?"),
        ("{{ choices[3] }}", "no element 3"),
        ("{{ 1 if 'a'.size else 2 }}", "no attribute 'size'"),
        ("{{ ([] | first) or 1 }}", "sequence was empty"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ input.strp() }}", "no method 'strp'. Did you mean 'strip'?"),
        ("{{ choices.append(1) }}", "no method 'append'"),
        ("{{ row.clear() }}", "no method 'clear'"),
        ("{{ '{:999999999}'.format(1) }}", "no method 'format'"),
        ("{{ '%*d' % (10**10, 1) }}", "width in digits"),
        ("{{ choices | map('random') | list }}", "random"),
        ("{{ input.__class__ }}", "no attribute '__class__'"),
        ("{{ input.upper }}", "no attribute 'upper'"),
        ("{{ range.__globals__ }}", "no attribute '__globals__'"),
        ("{{ input | attr('__class__') }}", "no attribute '__class__'"),
        ("{{ dict.fromkeys }}", "no attribute 'fromkeys'"),
        ("{{ cycler.current }}", "no attribute 'current'"),
        ("{{ row.n.to_bytes(9999999999) }}", "no method 'to_bytes'"),
        ("{{ range }}", "only text, numbers, lists and mappings"),
    ],
)
def test_refused_when_rendered(source, message):
    with pytest.raises(InputError, match=re.escape(message)):
        render(source)


def repeated(start, step):
    return (
        f"{{% set n = namespace(v={start}) %}}{{% for _ in range(200) %}}"
        f"{{% set n.v = {step} %}}{{% endfor %}}{{{{ n.v }}}}"
    )


RUNAWAYS = [
    "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
    "{% set s = 'x' * 9999 %}{% for a in s %}{% for b in s if false %}{% endfor %}{% endfor %}",
    "{% for a in range(10**18) %}{% endfor %}",
    "{{ range(0, 10**30, 2**61 - 1) | unique | list }}",
    "{% for a in range(999) %}" + "x" * 10_000 + "{% endfor %}",
    "{% set t %}{% for a in range(9999) %}{{ 'x' * 999999 }}{% endfor %}{% endset %}",
    "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
    "{% macro m(n) %}{{ n and m(n - 1) ~ m(n - 1) }}{% endmacro %}{{ m(50) }}",
    "{% macro m(a=m()) %}{% endmacro %}{{ m() }}",
    "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
    "{{ 'x' * 10**10 }}",
    "{{ 10000000000 * [0] }}",
    "{{ 9 ** (9 ** 9) }}",
    "{{ 9**9**9**9**9**9 }}",
    "{{ 0x" + "f" * 9999 + " }}",
    repeated("'x'", "n.v ~ n.v"),
    repeated("'x'", "n.v + n.v"),
    repeated("3", "n.v * n.v"),
    repeated("[]", "[n.v, n.v]"),
    repeated("1", "(n.v, n.v)"),
    repeated("1", "{'a': n.v, 'b': n.v}"),
    repeated("'\\\\'", "n.v | tojson"),
    "{{ 'x' | center(10000000000) }}",
    "{{ ['x'] | map('center', 10**10) | list }}",
    "{% filter indent(10**10, true) %}x{% endfilter %}",
    "{{ [1] | tojson(indent=10**10) }}",
    "{{ 1 | round(-10**9) }}",
    "{{ '%999999999d' % 1 }}",
    "{{ '%.999999999f' | format(1) }}",
    "{{ ('%(a)s' * 9999) % {'a': 'x' * 999999} }}",
    "{{ ('x' * 99999) | replace('', 'y' * 99999) }}",
    "{{ ('x' * 99999).replace('x', 'y' * 99999) }}",
    "{{ range(99999) | join('x' * 99999) }}",
    "{{ ('x' * 99999).join('y' * 99999) }}",
    "{{ ('x' * 999999).strip('y' * 999999 ~ 'x') }}",
    "{{ ([[0]] * 60000) | sum(start=[]) }}",
    "{{ ('x' * 99999) | map(attribute='0.' * 99999 ~ '0') | list }}",
    "{{ range(9999) | select('in', range(9999)) | list }}",
    "{% set s = 'x' * 8000000 %}{% for a in range(9999) %}{{ 'y' in s }}{% endfor %}",
    "{% set s = 'x' * 999999 %}{% for a in range(99) %}{% set t %}{% filter default(s, true) %}"
    "{% endfilter %}{% endset %}{% endfor %}",
    "{{ [-10**9] | map(' spend') | list }}{% for a in range(499999) %}{% endfor %}",
    "{{ ('x' * 2000000) | wordwrap(1) }}",
    "{{ (' ' * 2000000) | wordwrap(1) }}",
    "{{ ('x ' * 9999) | wordwrap(1, wrapstring='y' * 999999) }}",
    "{{ ('<>' * 1500000) | striptags }}",
    "{{ (')' * 999999 ~ 'a)') | urlize }}",
    "{{ {'x' * 999999: range(9999)} | pprint }}",
    "{{ [1] | batch(10**10, 0) | list }}",
    "{{ [1] | slice(10**10) | list }}",
    "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
    "{{ input }}" * 100_000,
]


@pytest.mark.parametrize("source", RUNAWAYS, ids=lambda source: source[:70])
def test_a_runaway_meets_a_limit(source):
    with pytest.raises(InputError, match="limit"):
        render(source)


@pytest.mark.parametrize("source", ["{{ input }}", "{{ input | trim }}"])
def test_the_text_limit_is_in_bytes(source):
    most = "é" * (limits.TEXT_BYTES // 2)
    assert render(source, input=most) == most
    with pytest.raises(InputError, match="8 MiB"):
        render(source + "!", input=most)


def test_each_rendering_has_its_own_steps():
    template = Template("{% for n in range(20000) %}{{ n % 2 }}{% endfor %}", VARIABLES)
    assert {template.render() for _ in range(3)} == {"01" * 10000}


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="{\r")), st.text())
def test_text_passes_through_untouched(around, value):
    for variable in ("{{ input }}", "{{ row.cell }}"):
        rendered = render(around + variable + around, input=value, row={"cell": value})
        assert rendered == around + value + around


def calls(operands):
    arguments = st.lists(operands, max_size=3).map(", ".join)
    methods = st.sampled_from(METHODS)
    operators = st.sampled_from(["+", "-", "*", "**", "%", "/", "~", "<", "in", "or"])
    return st.one_of(
        st.builds("({} | {}({}))".format, operands, st.sampled_from(list(FILTERS)), arguments),
        st.builds("({} is {}({}))".format, operands, st.sampled_from(list(TESTS)), arguments),
        st.builds("({}).{}({})".format, operands, methods, arguments),
        st.builds("({} {} {})".format, operands, operators, operands),
        st.builds("[{}]".format, arguments),
    )


OPERANDS = [*VARIABLES, "row.docs", "row.no", "range", "none", "-1", "2", "99999999999", "'%9s'"]
EXPRESSIONS = st.recursive(st.sampled_from(OPERANDS), calls, max_leaves=6)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(EXPRESSIONS)
def test_any_expression_gives_the_same_text_twice_or_a_refusal(expression):
    before = repr(VALUES)
    try:
        text = render(f"{{{{ {expression} }}}}")
    except InputError as error:
        assert not isinstance(error.__context__, MemoryError)
    else:
        assert " at 0x" not in text
        assert text == render(f"{{{{ {expression} }}}}")
    assert repr(VALUES) == before
