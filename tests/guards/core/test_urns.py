import pytest
from hypothesis import given
from hypothesis import strategies as st

from guards.core.errors import InputError
from guards.core.field_paths import column_name
from guards.core.urns import (
    dataset_key,
    dataset_urn,
    entity_type,
    field_urn,
    key_parts,
    name_of,
    platform_of,
    split_field_urn,
)

NAMES = st.text("ab ,()+:.é", min_size=1)


@given(NAMES, NAMES)
def test_any_name_and_column_round_trip(name, column):
    table = dataset_urn("hive", name)
    assert dataset_key(table) == ("hive", name, "PROD")
    assert split_field_urn(field_urn(table, column)) == (table, column)


def test_commas_and_brackets_that_an_emitter_left_unescaped_are_understood():
    table = "urn:li:dataset:(urn:li:dataPlatform:hive,sales (eu), a+b,PROD)"
    assert dataset_key(table).name == "sales (eu), a+b"
    assert split_field_urn(f"urn:li:schemaField:({table},sum(x,y))") == (table, "sum(x,y)")


@given(st.text("urn:li(),dataset%2C", max_size=40))
def test_any_text_can_be_described(text):
    text = f"urn:li:{text}"
    assert all(isinstance(read(text), str) for read in (entity_type, name_of, platform_of))
    assert key_parts(text)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("buyer.email", "buyer.email"),
        ("no.", "no."),
        ("[version=2.0].a[type=b", "a[type=b"),
        ("[version=2.0].[type=struct].[type=string].email", "email"),
        (
            "[version=2.0].[key=True].[type=struct].[type=struct].buyer.[type=string].email",
            "buyer.email",
        ),
        ("[version=2.0].[type=com.shop.Order].[type=array].[type=long].ids", "ids"),
    ],
)
def test_v2_paths_lose_their_type_tokens(path, name):
    assert column_name(path) == name


TABLE = dataset_urn("hive", "shop.orders")
FLOW = "urn:li:dataFlow:(airflow,nightly,prod)"


@pytest.mark.parametrize(
    ("urn", "expected"),
    [
        (TABLE, ("dataset", "hive", "shop.orders")),
        (f"urn:li:dataJob:({FLOW},load)", ("dataJob", "airflow", "load")),
        (f"urn:li:schemaField:({TABLE},a,b)", ("schemaField", "hive", "b")),
        ("urn:li:chart:(looker,sales)", ("chart", "looker", "sales")),
        ("urn:li:mlFeature:(users,age)", ("mlFeature", "", "age")),
        ("urn:li:tag:PII (eu)", ("tag", "", "PII (eu)")),
        ("urn:li:tag:(eu) PII", ("tag", "", "(eu) PII")),
        ("urn:li:tag", ("", "", "tag")),
        ("a:b:c:d", ("", "", "d")),
    ],
)
def test_a_urn_gives_its_kind_platform_and_name(urn, expected):
    assert (entity_type(urn), platform_of(urn), name_of(urn)) == expected


@pytest.mark.parametrize("urn", [FLOW, "urn:li:dataset:(hive,a)", "urn:li:schemaField:(a)"])
def test_another_urn_is_taken_for_no_dataset_and_no_column(urn):
    assert split_field_urn(urn) is None
    with pytest.raises(InputError, match="not a dataset URN"):
        dataset_key(urn)
