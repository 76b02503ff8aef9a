"""Where a table is: its platform, its environment, its database and its schema."""

import re
from collections.abc import Collection
from typing import Final

from agent_graph.planner.vocabulary import word_set
from guards.core.names import segments
from guards.core.urns import entity_type, key_parts, name_of, platform_of
from guards.core.words import words_of

# Known by heart, so that a goal about a platform that the catalog lacks is not taken for another.
PLATFORMS: Final = word_set("""
    airflow athena bigquery cassandra clickhouse databricks dbt duckdb dynamodb elasticsearch gcs
    glue hdfs hive iceberg kafka looker mariadb metabase mlflow mongodb mssql mysql oracle postgres
    powerbi presto redshift s3 sagemaker snowflake spark sqlite superset tableau teradata trino
    """)
KNOWN_PLACES: Final = PLATFORMS | {"PROD", "DEV", "QA", "UAT"}
_AS_IN_DATAHUB: Final = {
    "pg": "postgres", "postgresql": "postgres", "bq": "bigquery", "sqlserver": "mssql",
    "mongo": "mongodb", "pbi": "powerbi", "prod": "PROD", "production": "PROD", "dev": "DEV",
    "development": "DEV", "qa": "QA", "uat": "UAT",
}  # fmt: skip


def place_named(word: str) -> str:
    return _AS_IN_DATAHUB.get(word.lower(), word.lower())


def split_platform(name: str) -> tuple[list[str], str]:
    """`snowflake:orders` gives the place `snowflake` and the name `orders`."""
    found = None if entity_type(name) else re.fullmatch(r"([\w-]+):(?://)?(.+)", name)
    return ([place_named(found[1])], found[2]) if found else ([], name)


def is_in(urn: str, places: Collection[str]) -> bool:
    """Of two platforms, either will do."""
    platform = platform_of(urn).lower()
    own = {platform, key_parts(urn)[-1], *(PLATFORMS if platform in places else ())}
    return all(place in own or namespace_of(urn, place) for place in places)


def namespace_of(urn: str, name: str) -> str:
    """The dataset's database or schema of that name, as `snowflake:shop.raw.*`, if it has one."""
    parts, wanted = segments(name_of(urn)), words_of(name)
    for end in range(1, len(parts)):
        if any(words_of(" ".join(parts[start:end])) == wanted for start in range(end)):
            return f"{platform_of(urn)}:{'.'.join(parts[:end])}.*"
    return ""
