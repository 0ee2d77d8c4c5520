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


@pytest.mark.parametrize(
    ("query", "wanted", "other"),
    [
        ("집에서 뭐 해?", "집이 아주 크고 조용하다", "편집을 했다"),
        ("我的猫叫什么", "猫很可爱", "狗很可爱"),
        ("薬はどこ", "薬を棚に置いた", "本を棚に置いた"),
        ("ann.bo@mail.test", "Ask ann.bo@mail.test for the keys", "bo.ann@mail.test"),
        ("ann.bo", "Ask ann.bo@mail.test for the keys", "bo.ann@mail.test"),
        ("4.0.1", "We moved to v4.0.1 last week", "1.0.4"),
        ("10.1.2.1", "The printer is at 10.1.2.1 now", "10.2.1.1"),
        ("1.5", "It weighs about 1.5 in all", "15 and 5.1"),
        ("C#", "She has written C# for years", "C++"),
        ("C", "She has written C for years", "C#"),
        ("type A-", "His blood type is A- they said", "type A+"),
        ("vitamin A", "She takes vitamin A with lunch", "vitamin D"),
        ("the WHO report", "A report by the WHO came out", "who wrote the report"),
        ("US visa", "Her U.S. visa came through", "visa for us"),
        ("U.S.A.", "Back in the USA", "vitamin U and S"),
        ("1200000", "It cost 1,200,000 in the end", "1 200"),
        ("12.500", "It cost 12500 in the end", "125"),
        ("12500", "Il coûte 12\u202f500 euros", "12 et 500"),
        ("5550123", "Call 555-0123 after six", "555"),
        ("wifi", "The Wi-Fi is down", "fi"),
        ("http server", "An HTTPServerError again", "service"),
        ("maxRetryCount", "Set max_retry_count to three", "count"),
        ("20 mg", "Take 20mg daily", "20 pills"),
        ("vegetarian", {"diet": {"isVegetarian": True}}, {"diet": "fish"}),
        ("۱۴۰۳", "in 1403", "in 1402"),
        ("42", "कमरा ४२", "कमरा ४३"),
        ("علي", "علی آمد", "رضا آمد"),
        ("مدرسة", "ذهبت إلى البيت والمدرسة", "ذهبت إلى البيت"),
        ("новый", "Он купил новую лампу", "Он купил лампу"),
        ("ανθρώπου", "οι άνθρωποι", "οι γάτες"),  # noqa: RUF001
        ("किताब", "मेरी किताबें", "मेरी बिल्ली"),
        ("iphone", "My iPhone15 broke", "My phone broke"),
        ("mcdonald", "Sent by JohnMcDonald", "Sent by Donald"),
        ("500 мг", "Принимать 500мг утром", "500 рублей"),  # noqa: RUF001
        ("o-", "Her blood type is O- too", "type O+"),
        ("5551234567", "Call (555) 123-4567", "555"),
        ("obrien", "Ask O'Brien", "Ask Brien"),
        ("Hawaii", "Off to Hawai\u02bbi", "Off to Haiti"),
        ("oeuf", "un œuf", "un veuf"),
        ("what did she buy", "She bought a kiln", "She sold a kiln"),
    ],
)
def test_words_are_found_as_people_write_them(query, wanted, other):
    with Memory() as memory:
        memory.observe(other, source="x")
        memory.observe(wanted, id="wanted", source="x")
        assert found(memory, query, limit=1) == ["wanted"]


def test_only_keys_of_the_users_own_are_searched(memory):
    memory.observe({"duration_ms": 400}, form="pause", observer="mic")
    memory.observe({"colour": "red", "pin": "1234"}, id="it", source="x", searchable=["colour"])
    assert [found(memory, word) for word in ("duration", "colour", "pin")] == [[], ["it"], []]


def test_a_key_or_a_speaker_does_not_repeat_what_is_forgotten(memory):
    memory.observe("Zofia has a kestrel", id="it", source="x")
    memory.observe({"kestrel": 1}, speaker="Zofia")
    memory.observe({"kestrel": "a kestrel"}, id="says", source="x")
    assert memory.forget("it").remaining == ("says",)


@pytest.mark.parametrize(
    ("query", "text", "is_there"),
    [
        ("12,500", "12500", True),
        ("12500", "12,500", True),
        ("UK", "the U.K.", True),
        ("kim-lee", "Lee, Kim", True),
        ("C", "C++", True),
        ("kim@example.org", "lee@example.org", False),
        ("C++", "C", False),
    ],
)
def test_mentions_needs_every_word_in_one_spelling_or_another(query, text, is_there):
    with Memory() as memory:
        memory.observe(text, source="x")
        assert bool(memory.mentions(query)) == is_there


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("kiln in 2025", "new year"),
        ("kiln in December", "before"),
        ("kiln on 20 January", "told"),
        ("kiln Jan. 21st", "told"),
        ("kiln 2025-01-22", "told"),
        ("kiln 12月", "before"),
        ("kiln in May or Dec", "before"),
        ("kiln before 2025", "first"),
        ("Jan kiln", "first"),
    ],
)
def test_a_date_in_a_query_is_in_the_memorys_zone(query, best):
    with Memory(timezone="Pacific/Auckland") as memory:
        times = {"first": "0001-01-02T00:00Z", "last": "9999-12-31T23:00Z"}
        times |= {"new year": "2025-01-01T00:30", "before": "2024-12-31T23:30"}
        for id, time in (times | {"told": "2025-01-22T09:00"}).items():
            memory.observe("kiln", id=id, source="x", occurred_at=time)
        assert found(memory, query, limit=1) == [best]


def test_a_period_is_looked_for_past_the_first_matches(memory):
    old = {"content": "kiln", "source": "x", "occurred_at": "2024-01-01T00:00Z"}
    memory.observe_all([old] * 300)
    memory.observe("kiln", id="june", source="x", occurred_at="2024-06-01T00:00Z")
    assert found(memory, "kiln in June", limit=1) == ["june"]


def test_a_named_speaker_is_looked_for_past_the_first_matches(memory):
    memory.observe("I went to the dentist and it took all afternoon", id="hers", speaker="Ann")
    memory.observe_all({"content": f"Ann, dentist visit {n}", "speaker": "Bo"} for n in range(50))
    assert found(memory, "What did Ann say about the dentist?", limit=1) == ["hers"]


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
