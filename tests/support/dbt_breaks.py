"""A dbt project in which each column of `orders` has one kind of reader, and the edits to it."""

from dataclasses import dataclass, field
from textwrap import dedent

_ORDERS = """
    id key_col hook_col folder_hook_col macro_hook_col run_hook_col test_col argument_col where_col
    parent_col custom_col singular_col joined_col given_col csv_col expect_col entity_col dim_col
    time_col measure_col event_col cluster_col index_col merge_col branch_col this_col
    status reporter spare
"""
FILES = {
    "dbt_project.yml": """
        name: shop
        profile: shop
        on-run-end:
          - "select max(run_hook_col) from {{ target.schema }}.orders"
        models:
          shop:
            orders:
              +post-hook: "select max(folder_hook_col) from {{ this }} where 'status' != ''"
              +cluster_by: [cluster_col]
        seeds:
          shop:
            rates:
              +column_types: {cents: integer}
    """,
    "seeds/rates.csv": "code,cents\nEUR,1\n",
    "macros/own.sql": """
        {% macro touch() %}select max(macro_hook_col) from {{ this }}{% endmacro %}
        {% macro only_new() %}{{ adapter.dispatch('newer')() }}{% endmacro %}
        {% macro default__newer() %}
        {% if is_incremental() %} where branch_col > 0 {% endif %}
        {% endmacro %}
        {% test holds(model, condition) %}
        select * from {{ model }} where not ({{ condition }})
        {% endtest %}
        {% test custom(model) %}select * from {{ model }} where custom_col < 0{% endtest %}
    """,
    "models/orders.sql": """
        {{ config(
            materialized='incremental',
            unique_key='key_col',
            post_hook=["select max(hook_col) from {{ this }}", "{{ touch() }}"],
            indexes=[{'columns': ['index_col']}],
            merge_update_columns=['merge_col'],
        ) }}
        select
    """.rstrip(" ")
    + "".join(f"        1 as {name},\n" for name in _ORDERS.split())
    + """\
        date '2024-01-01' as day
        {% if is_incremental() %} where 2 > (select max(this_col) from {{ this }}) {% endif %}
    """,
    "models/lines.sql": "select id as order_id from {{ ref('orders') }}",
    "models/fresh.sql": """
        {{ config(materialized='incremental') }}
        select id from {{ ref('orders') }} {{ only_new() }}
    """,
    "models/signed.sql": "select 1 as id, 1 as promised, 1 as checked",
    "models/people.sql": "select 1 as id, 1 as watched, timestamp '2024-01-01' as seen, 1 as zone",
    "models/days.sql": "select date '2024-01-01' as spine_day, 1 as n",
    "snapshots/history.sql": """
        {% snapshot history %}
        {{ config(unique_key='id', strategy='check', check_cols=['watched']) }}
        select * from {{ ref('people') }}
        {% endsnapshot %}
    """,
    "snapshots/sightings.yml": """
        snapshots:
          - name: sightings
            relation: ref('people')
            config: {unique_key: id, strategy: timestamp, updated_at: seen}
    """,
    "tests/alone.sql": "select 1\nfrom {{ ref('orders') }}\nwhere singular_col < 0 -- not spare\n",
    "tests/joined.sql": """
        select o.id, p.zone as spare
        from {{ ref('orders') }} o join {{ ref('people') }} p on o.joined_col < p.id
    """,
    "tests/fixtures/one_order.csv": "id,csv_col\n1,1\n",
    "models/schema.yml": """
        models:
          - name: orders
            description: It has a spare column, and a status.
            config:
              event_time: event_col
              tags: [status]
              meta: {owner: reporter}
            data_tests:
              - holds: {arguments: {condition: "argument_col > 0"}}
              - custom
            columns:
              - {name: spare, description: Only documented.}
              - {name: test_col, data_tests: [not_null]}
              - name: id
                data_tests:
                  - unique: {config: {where: "where_col > 0"}}
                  - accepted_values: {arguments: {values: ['1', status]}, config: {where: "false"}}
          - name: lines
            columns:
              - name: order_id
                data_tests:
                  - relationships: {arguments: {to: "ref('orders')", field: parent_col}}
          - name: signed
            config: {materialized: table, contract: {enforced: true}}
            constraints: [{type: check, expression: "checked > 0"}]
            columns:
              - {name: id, data_type: integer}
              - {name: promised, data_type: integer}
              - {name: checked, data_type: integer}
          - name: days
            time_spine: {standard_granularity_column: spine_day}
            columns: [{name: spine_day, granularity: day}]
        unit_tests:
          - name: lines_keep_the_id
            model: lines
            given:
              - input: ref('orders')
                rows: [{id: 1, given_col: 1}]
            expect: {rows: [{order_id: 1}]}
          - name: lines_from_a_file
            model: lines
            given: [{input: ref('orders'), format: csv, fixture: one_order}]
            expect: {rows: [{order_id: 1}]}
          - name: orders_are_constant
            model: orders
            overrides: {macros: {is_incremental: false}}
            given: []
            expect: {rows: [{id: 1, expect_col: 1}]}
    """,
    "models/semantic.yml": """
        semantic_models:
          - name: sales
            model: ref('orders')
            defaults: {agg_time_dimension: sold}
            entities: [{name: sale, type: primary, expr: entity_col}]
            dimensions:
              - {name: sold, type: time, expr: time_col, type_params: {time_granularity: day}}
              - {name: dim_col, type: categorical}
            measures:
              - {name: takings, agg: sum, expr: measure_col * 2}
              - {name: sold_count, agg: sum, expr: "1", create_metric: true}
        metrics:
          - {name: revenue, label: Revenue, type: simple, type_params: {measure: takings}}
          - name: big_sales
            label: Big sales
            type: simple
            type_params: {measure: sold_count}
            filter: "{{ Dimension('sale__dim_col') }} > 1"
          - name: each
            label: Each
            type: ratio
            type_params: {numerator: revenue, denominator: sold_count}
        saved_queries:
          - name: weekly
            query_params: {metrics: [sold_count], group_by: ["Dimension('sale__dim_col')"]}
        exposures:
          - {name: board, type: dashboard, owner: {name: Finance}, depends_on: ["metric('each')"]}
    """,
}
FILES = {path: dedent(text).lstrip("\n") for path, text in FILES.items()}


@dataclass(frozen=True)
class Break:
    """A column that its model loses, and a word of the finding that must then block."""

    column: str
    finding: str
    model: str = "orders"
    seen_by_dbt: bool = True
    """False where only another adapter, MetricFlow or a microbatch run would fail."""
    mend: dict = field(default_factory=dict)
    """Replacements that update the reader. By default it is given `id`."""

    def broken(self):
        if self.model == "rates":
            return FILES | {"seeds/rates.csv": "code\nEUR\n"}
        path = f"models/{self.model}.sql"
        return FILES | {path: FILES[path].replace(f" as {self.column}", " as renamed", 1)}

    def mended(self):
        files = self.broken()
        for old, new in (self.mend or {self.column: "renamed"}).items():
            files = {path: text.replace(old, new) for path, text in files.items()}
        return files


BREAKS = [
    Break("key_col", "models/orders.sql:3: its unique_key"),
    Break("hook_col", "models/orders.sql:4: the post_hook", mend={"(hook_col": "(renamed"}),
    Break("folder_hook_col", "dbt_project.yml:8: the post-hook"),
    Break("macro_hook_col", "macros/own.sql:1: the post_hook"),
    Break("run_hook_col", "dbt_project.yml:4: an on-run hook"),
    Break("test_col", "models/schema.yml:13: the test not_null"),
    Break("argument_col", "models/schema.yml:9: the test holds"),
    Break("where_col", "the test unique"),
    Break("parent_col", "the test relationships of lines"),
    Break("custom_col", "macros/own.sql:9: the test custom"),
    Break("singular_col", "tests/alone.sql:3: the test alone"),
    Break("joined_col", "tests/joined.sql:2: the test joined"),
    Break("given_col", "the unit test lines_keep_the_id"),
    Break("csv_col", "tests/fixtures/one_order.csv:1: the unit test lines_from_a_file"),
    Break("expect_col", "the unit test orders_are_constant"),
    Break("this_col", "its incremental filter"),
    Break("promised", "its contract", "signed"),
    Break("checked", "its constraints", "signed"),
    Break("watched", "its check_cols", "people"),
    Break("seen", "its updated_at", "people"),
    Break("cents", "its column_types", "rates", seen_by_dbt=False, mend={"{cents: integer}": "{}"}),
    Break("spine_day", "its time_spine", "days", seen_by_dbt=False),
    Break("event_col", "its event_time", seen_by_dbt=False),
    Break("cluster_col", "its cluster_by", seen_by_dbt=False),
    Break("index_col", "its indexes"),
    Break("merge_col", "its merge_update_columns", seen_by_dbt=False),
    Break("entity_col", "semantic model sales (models/semantic.yml:5)", seen_by_dbt=False),
    Break("time_col", "metric revenue", seen_by_dbt=False),
    Break("dim_col", "saved query weekly", seen_by_dbt=False),
    Break("measure_col", "exposure board", seen_by_dbt=False),
]
IN_A_MACRO_BRANCH = Break("branch_col", "the macro default__newer")
HARMLESS = [Break(name, "", mend={"": ""}) for name in ("spare", "status", "reporter")]
