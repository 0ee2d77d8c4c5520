import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topophase import Memory
from topophase.memory.memory import engine_of


def found(memory, query, **options):
    return [hit.id for hit in memory.search(query, **options)]


def test_rare_words_and_short_texts_rank_first(memory):
    memory.observe("the garden has a shed, a pond, a bench and a kestrel", id="long", source="x")
    memory.observe("the garden", id="common", source="x")
    memory.observe("a kestrel", id="short", source="x")
    for n in range(4):
        memory.observe(f"garden {n}", source="x")
    assert found(memory, "kestrel") == ["short", "long"]
    assert found(memory, "garden kestrel", limit=1) == ["short"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("She lives in Porto", "where is she living?"),
        ("Café Zürich", "cafe ZURICH"),
        ("ＦＵＬＬ width", "full"),  # noqa: RUF001
        ("Łódź and Tromsø", "lodz"),
        ("co\u00adoperate", "cooperate"),
        ("كَتَبَ", "كتب"),
        ("loved it🎉", "🎉"),
        ("猫が好き", "猫"),
        ("新しいiPhoneを買った", "iphone"),
        ("ﾃﾞｰﾀ分析", "データ"),
        ("मुझे हिन्दी पसंद है", "हिन्दी"),
        ("ฉันชอบกาแฟมาก", "กาแฟ"),
        ("Москва", "москва"),
        ("to be or not to be", "to be"),
        ({"order": {"number": 4711}}, "4711"),
        ("x" * 200, "X" * 200),
    ],
)
def test_a_word_is_found(memory, text, query):
    memory.observe(text, id="it", source="x")
    memory.observe("unrelated 東京 words", source="x")
    assert found(memory, query) == ["it"]


def test_one_shared_character_is_not_a_shared_word(memory):
    memory.observe("東京に行く", source="x")
    assert found(memory, "京都") == []


def test_scores_ignore_other_scopes(memory):
    memory.observe("kestrel nest", source="x")
    alone = memory.search("kestrel")[0].score
    for _ in range(5):
        memory.scope("other").observe("kestrel kestrel", source="x")
    assert [hit.score for hit in memory.search("kestrel")] == [alone]


def test_a_record_without_derive_is_ranked_alike_but_never_indexed(memory):
    memory.observe("kestrels nest", source="x", consent=["retrieve", "present"])
    assert not re.search(
        rb"kestrel\b", engine_of(memory).store.image()
    )  # The stem is only in the index.
    memory.observe("kestrels nest", source="x")
    assert re.search(rb"kestrel\b", engine_of(memory).store.image())
    one, other = memory.search("kestrel")
    assert one.score == other.score


def test_hidden_hits_do_not_use_up_the_limit(memory, clock):
    for _ in range(5):
        memory.observe("kestrel", source="x", valid_to="2026-01-02T00:00:00Z")
    memory.observe("one kestrel among many other words", id="lasting", source="x")
    clock.advance(days=1)
    assert found(memory, "kestrel", limit=1) == ["lasting"]


@given(st.text())
def test_any_text_is_a_query_that_finds_itself_if_it_has_a_word(text):
    with Memory() as memory:
        memory.observe(text, id="it", source="x")
        has_words = bool(memory.get("it@1#tokens").body)
        assert found(memory, text) == ["it"] * has_words
