"""A cue that comes two years late, and in other words, against two simpler ways to gather.

python examples/late_cue.py
"""

from datetime import timedelta

from topophase import Memory
from topophase.formation import recent_window, word_overlap

DIARY = {
    "stain": ("2024-03-02", "A brown ring has appeared on the bedroom ceiling"),
    "smell": ("2024-11-20", "The wardrobe smells musty"),
    "dry": ("2025-01-15", "The surveyor's meter read dry upstairs"),
    "tiles": ("2025-07-08", "Chose blue tiles for the kitchen"),
    "paint": ("2026-04-03", "Bought paint for the fence"),
    "cue": ("2026-04-05", "The roofer found two cracked tiles"),
}

with Memory(timezone="UTC") as memory:
    for id, (day, text) in DIARY.items():
        memory.observe(text, id=id, occurred_at=day, source="diary")
    memory.move("stain", "cold")
    memory.relate("cue", "cue", "stain")
    memory.relate("cue", "cue", "smell")
    memory.relate("contradiction", "smell", "dry")

    recent = recent_window(memory, "cue", within=timedelta(days=30))
    print("recent window:", *(each.id for each in recent))
    print("word overlap: ", *(each.id for each in word_overlap(memory, "cue")))
    gathering = memory.gather("cue")
    print("typed cues:   ", *(f"{id} ({reason})" for id, reason in gathering.chosen))
    print(
        "The candidate is", gathering.candidate.phase, "and the stain is", memory.get("stain").tier
    )
