"""What a reply quotes, and what the prompt then has."""

from random import Random

import pytest

from topophase import Conversation, InvalidInput, Ledger, Memory, Refused


@pytest.fixture
def chat(clock):
    with Memory(clock=clock) as memory:
        conversation = Conversation(memory, "chat")
        conversation.memory = memory
        yield conversation


def quoted(reply):
    return {ref.id for ref in reply.quotes}


def test_a_corrected_turn_is_not_brought_back_by_a_reply(memory):
    home = Conversation(memory, "chat").hear("I live at 12 Old Street")
    reply = Conversation(memory, "chat").reply("Noted, you live at 12 Old Street.")
    memory.correct(home, "I live at 90 New Avenue")
    other = Conversation(memory, "other")
    other.hear("Which street do I live on?")
    for each in (other, Conversation(memory, "chat")):
        assert "New Avenue" in each.context().text
        assert "Old Street" not in each.context().text
    assert memory.forget(home).changed == (reply.id,)


def test_forgetting_one_of_200_turns_erases_its_repeats_and_few_others(chat):
    """Every turn and every reply has the same boilerplate, which must not tie them together."""
    random, turns, repeats = Random(7), [], {}
    with chat.memory.batch():
        for n in range(200):
            topic = random.choice(["locker", "bicycle", "garage", "safe"])
            turns.append(chat.hear(f"Kindly record this. My {topic} code is zx{n}q."))
            old = random.choice([turns[0], turns[-1], random.choice(turns)])
            said = random.choice([old.text, old.text.split()[-1]])
            reply = chat.reply(f"Welcome to Acme Support! Kindly record this, you said: {said}")
            repeats.setdefault(old.id, set()).add(reply.id)
    for turn in turns:
        erased = set(chat.memory.forget(turn, dry_run=True).changed)
        own = repeats.get(turn.id, set())
        assert own <= erased
        assert len(erased - own) <= (200 - len(own)) / 10


@pytest.mark.parametrize(
    ("said", "reply", "is_repeat"),
    [
        ("I take warfarin every morning", "Warfarin needs care.", True),
        ("I am 42", "You are 42.", True),
        ("Hello. I plan to move next year.", "So you plan to move next year?", True),
        ("我住在北京市朝阳区", "你住在朝阳区", True),
        ("I owe 34000 in all", "That is £34,000.", True),
        ("Ring 555-123-4567 today", "Dialling 5551234567.", True),
        ("Post it to BS66TT quickly", "BS6 6TT it is.", True),
        ("I weigh 82kg after lunch", "82 kg is fine.", True),
        ("My son is called Will", "Will would love it.", True),
        ("It was me", "You said: It was me", True),
        ("Quiero una receta para la cena de hoy", "De nada.", False),
        ("Thanks", "Thanks for asking.", False),
        ("I take warfarin every morning", "Good morning! Take care.", False),
        ("I have asthma", "Sorry about your breathing trouble.", False),
    ],
)
def test_what_counts_as_a_repeat(chat, said, reply, is_repeat):
    turn = chat.hear(said)
    assert quoted(chat.reply(reply)) == ({turn.id} if is_repeat else set())


def test_two_familiar_names_point_to_the_turn_that_has_both(chat):
    people, places = (
        "Ann Bruno Cleo Dev Eva Finn Gus".split(),
        "Oslo Rome Kiev Bern Riga Graz".split(),
    )
    turns = {
        (who, where): chat.hear(f"I met {who} in {where} on a rainy trip last week")
        for who in people
        for where in places
    }
    assert quoted(chat.reply("How nice that you saw Bruno in Oslo!")) == {turns["Bruno", "Oslo"].id}


def test_the_strict_choice_catches_a_paraphrase(chat):
    strict = Conversation(chat.memory, "chat", strict=True)
    turn = strict.hear("I have asthma")
    strict.context()
    reply = strict.reply("Sorry about your breathing trouble.")
    assert chat.memory.forget(turn).changed == (reply.id,)


def test_a_code_that_began_in_a_reply_is_traced_to_it(chat):
    first = chat.reply("Your booking is ZX81Q.")
    chat.hear("Say it again")
    assert quoted(chat.reply("It was ZX81Q, as before.")) == {first.id}


def test_a_change_between_the_context_and_the_reply(chat):
    secret = chat.hear("My address is Zanzibar Road")
    code = chat.hear("The code is 4821")
    chat.hear("Forget my address")
    chat.context()
    chat.memory.forget(secret)
    chat.memory.correct(code, "The code is 9999")
    with pytest.raises(Refused, match="forgotten after it was shown"):
        chat.reply("I have forgotten Zanzibar Road.")
    assert not chat.reply("I have forgotten your address.").overtaken
    assert chat.reply("It is 4821.").overtaken


def test_a_reply_has_no_more_consent_than_what_it_repeats(chat):
    chat.hear("I have asthma", consent=["retrieve", "present"])
    assert chat.reply("Your asthma is noted.").consent == {"retrieve", "present"}
    chat.hear("I take warfarin", consent=["present"])
    assert chat.reply("Your warfarin is noted.").consent == {"present"}


def test_a_reply_quotes_a_ledger_only_if_it_repeats_it(chat):
    owners = Ledger(chat.memory, "owners")
    update = owners.set("billing", "Mina")
    chat.hear("Who do I ask?")
    assert 'billing = "Mina"' in chat.context(include=[owners]).text
    assert quoted(chat.reply("One moment.")) == set()
    assert quoted(chat.reply("Ask Mina.")) == {update.id}
    assert update.id in quoted(Conversation(chat.memory, "chat").reply("Mina.", include=[owners]))


def test_a_corrected_reply_quotes_what_it_now_repeats(chat):
    chat.hear("I have asthma")
    other = chat.hear("I take warfarin")
    assert quoted(chat.correct(chat.reply("About asthma"), "About warfarin")) == {other.id}


def test_the_prompt_keeps_its_budget_and_ends_with_the_last_turn(chat):
    memory = chat.memory
    cat = chat.hear("My cat is called Biscuit")
    memory.derive("profile", "A pet owner", sources=[cat], loss="all")
    for n in range(30):
        chat.hear(f"Filler number{n} " + "and so on " * n)
    chat.hear("What is my cat called? " + "Please. " * 200)
    known, relevant, recent = (
        chat.context().text.partition(heading)[2].splitlines()
        for heading in ("Known:\n", "Relevant:\n", "Recent turns:\n")
    )
    assert known[0].endswith("A pet owner")
    assert relevant[0].endswith("Biscuit")
    assert "What is my cat called?" in recent[-1]
    for size in range(0, 3000, 37):
        text = chat.context(max_chars=size).text
        assert len(text) <= size
        assert size < 200 or "What is my cat called?" in text.splitlines()[-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda chat: chat.hear({"a": 1}), "text must be text"),
        (lambda chat: chat.hear("x", thread="other"), "thread is the conversation's"),
        (lambda chat: chat.hear("x", speaker="assistant"), "goes to `reply`"),
        (lambda chat: chat.reply("x", speaker="bot"), "conversation's `assistant`"),
        (lambda chat: Conversation(chat.memory, "t", extract="f"), "must be a function"),
        (lambda chat: Conversation(None, "t"), "must be a Memory"),
    ],
)
def test_bad_input_stores_nothing(chat, call, message):
    with pytest.raises(InvalidInput, match=message):
        call(chat)
    assert chat.memory.records() == []
