"""What in a project names a column, where, and what only looks as if it did."""

import pytest
from pydantic import TypeAdapter

from guards.core.canonical import plain
from guards.core.errors import InputError
from guards.dbt.files import read_projects
from guards.dbt.jinja import spoken
from guards.dbt.project import Project
from guards.dbt.template import masked
from tests.support.dbt_breaks import FILES

A, B, RAW = "model.shop.a", "model.shop.b", "source.shop.raw.t"


def read(files):
    given = {"models/a.sql": "select 1", "models/b.sql": "select 1"} | files
    return read_projects({}, {"dbt_project.yml": "name: shop"} | given)[1]


def naming(project, id, column):
    return sorted(reader.name for reader in project[id].readers if column in reader.columns)


@pytest.mark.parametrize(
    ("properties", "is_named"),
    [
        ("config: {a_setting_of_tomorrow: [{by: [amt]}]}", True),
        ("a_property_of_tomorrow: {by: AMT}", True),
        ("config: {partition_by: {field: amt, data_type: date}}", True),
        ("config: {unique_key: \"concat(id, '-', amt)\"}", True),
        ("config: {unique_key: '\"amt\"'}", True),
        ("config: {post-hook: {sql: 'update {{ this }} set amt = 1'}}", True),
        ("config: {pre_hook: 'delete from {{ target.schema }}.a where amt = 1'}", True),
        ("columns: [{name: amt, dimension: {type: categorical}}]", True),
        ("metrics: [{name: total, type: simple, agg: sum, expr: amt}]", True),
        ("data_tests: [{name: own, test_name: unique, column_name: amt}]", True),
        ("tests: [{unique_together: {columns: [id, amt], severity: warn}}]", True),
        ("versions: [{v: 1}], columns: [{name: amt, tests: [unique]}]", True),
        ("config: {partition_by: {field: id, granularity: amt}}", False),
        ("config: {unique_key: \"amt(id) || 'amt' || amt_2::amt -- amt\"}", False),
        ("config: {post_hook: 'insert into audit (amt) values (1)'}", False),
        ("config: {tags: [amt], meta: {key: amt}, schema: amt}, description: amt", False),
        ("columns: [{name: amt, description: amt, constraints: [{type: not_null}]}]", False),
        ("columns: [{name: amt, tests: [{unique: {config: {enabled: false}}}]}]", False),
        ("columns: [{name: amt, tests: [{unique: {enabled: false}}]}]", False),
        (
            "versions: [{v: 1, columns: [{include: all, exclude: [amt]}]}], "
            "columns: [{name: amt, tests: [unique]}]",
            False,
        ),
    ],
)
def test_any_setting_names_a_column_unless_it_is_known_not_to(properties, is_named):
    project = read({"models/a.yml": f"models: [{{name: a, {properties}}}]"})
    assert bool(naming(project, A if A in project else f"{A}.v1", "amt")) is is_named


def test_a_table_inherits_its_sources_freshness():
    source = """sources:
      - name: raw
        loaded_at_field: "arrived::timestamp"
        tables:
          - {name: t, config: {freshness: {filter: "region is not null"}}}
    """
    project = read({"models/raw.yml": source})
    assert naming(project, RAW, "arrived") == ["its loaded_at_field"]
    assert naming(project, RAW, "region") == ["its freshness"]


@pytest.mark.parametrize(
    "properties",
    [
        "tests: [{relationships: {column_name: own, to: \"ref('b')\", field: theirs}}]",
        "config: {contract: {enforced: true}}, columns: [{name: own, constraints: "
        "[{type: foreign_key, to: \"ref('b')\", to_columns: [theirs]}]}]",
    ],
)
def test_a_reference_names_one_column_in_each_table(properties):
    project = read({"models/a.yml": f"models: [{{name: a, {properties}}}]"})
    found = [bool(naming(project, id, column)) for id in (A, B) for column in ("own", "theirs")]
    assert found == [True, False, False, True]


def test_a_nearer_setting_replaces_a_folders_but_hooks_add_up():
    folder = "{+unique_key: far, +post-hook: 'select far_hook from {{ this }}'}"
    own = "{{ config(unique_key='near', post_hook=index_on(this, 'near_hook')) }} select 1"
    project = read({"dbt_project.yml": f"name: shop\nmodels: {folder}", "models/a.sql": own})
    named = [c for c in ("far", "near", "far_hook", "near_hook") if naming(project, A, c)]
    assert named == ["near", "far_hook", "near_hook"]


@pytest.mark.parametrize(
    ("column", "readers"),
    [
        ("measure_col", ["metric each", "metric revenue", "semantic model sales"]),
        ("dim_col", ["metric big_sales", "saved query weekly", "semantic model sales"]),
        ("spare", []),
    ],
)
def test_a_metric_reads_only_the_columns_behind_it(column, readers):
    assert naming(read_projects({}, FILES)[1], "model.shop.orders", column) == readers


def test_a_filter_reaches_the_model_whose_key_it_goes_through():
    layer = """
    semantic_models:
      - name: a
        model: ref('a')
        entities: [{name: person, type: foreign}]
        measures: [{name: n, expr: 1}]
      - name: b
        model: ref('b')
        entities: [{name: person, type: primary, expr: id}]
        dimensions: [{name: region, expr: zone}, {name: age}]
    metrics:
      - {name: m, type_params: {measure: n}, filter: "{{ Dimension('person__region') }} = 'age'"}
      - {name: loop, type_params: {metrics: [loop, {name: m, alias: age}], expr: age}}
    """
    project = read({"models/layer.yml": layer})
    assert naming(project, B, "zone") == ["metric loop", "metric m", "semantic model b"]
    assert naming(project, B, "age") == ["semantic model b"]


def test_a_macro_is_followed_through_others_and_only_its_sql_and_strings_are_kept():
    macros = """{% macro outer(column) %}{{ inner('passed') }}{# remark #}{% endmacro %}
    {% macro inner(x) %}{% if x %}written{% endif %}{{ outer(x) }}{% endmacro %}
    {% macro unused() %}elsewhere{% endmacro %}"""
    project = read({"macros/m.sql": macros, "models/a.sql": "select {{ outer(1) }}"})
    assert [macro.text for macro in project[A].macros] == ["passed", "written"]


def test_spoken_text_keeps_its_lines_and_leaves_out_the_names_of_tables():
    lines = spoken("{# a\nb #}{{ f(ref('t'), 'c') -}}\r\n d").split("\n")
    assert [line.split() for line in lines] == [[], ["c"], ["d"]]


def test_a_mask_keeps_positions_across_line_endings_and_trimmed_space():
    template = "a\r\n {{- ref('t') -}} \r\n{%- set x %} b {% endset -%}\r\nc"
    assert masked(template, "").sql.split() == ["a", "_ref.t", "c"]
    assert masked(template, "").sql.index("c") == template.index("c")


def test_a_project_comes_back_from_json_with_its_readers():
    project = read_projects({}, FILES)[1]
    again = TypeAdapter(Project).validate_python(plain(project))
    assert plain(again) == plain(project)
    assert again["model.shop.orders"].readers == project["model.shop.orders"].readers != ()


@pytest.mark.parametrize(
    "text",
    ["semantic_models: [{name: a}]", "unit_tests: [{name: t, model: a, expect: 1}]", "models: ["],
)
def test_yaml_that_dbt_would_refuse_is_an_error_with_a_remedy(text):
    with pytest.raises(InputError, match="run `dbt parse`"):
        read({"models/a.yml": text})


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("models/c.py", "def model(dbt, session):\n    return {1: {2: dbt.ref('a')}}"),
        ("models/c.sql", "{% set t = ref('a') %} select 1 from {{ t }}"),
        ("models/c.sql", "select 1 from {{ ref('a') }} {% if %}"),
    ],
)
def test_a_parent_is_found_in_code_that_cannot_be_rendered(path, code):
    model = read({path: code})["model.shop.c"]
    assert (model.parents, model.sql) == ((A,), None)
