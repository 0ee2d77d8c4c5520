"""English words so ordinary that two texts which share one need have nothing to do with each other.

Counting would show that in a large scope, but in a small one every word is rare. Nothing stored
depends on this list, so it can change. It leaves out words that are often what someone wants
forgotten, such as those of health, money, family and belief.
"""

from .words import terms

_WORDS = """
able above absolutely across actually after afternoon again against ago agree ahead all almost alone
along already alright also although always amazing another answer any anybody anyone anything anyway
anywhere aren around ask away awesome back bad beautiful became because become before began begin
behind being below best better between big bit both bring brought bye call came can cannot care
certainly change check cheer clear close come cool could couldn course currently day dear definitely
detail didn different doesn don done down drop during each early easy either else end enjoy enough
especially even evening ever every everybody everyone everything exactly example excited fact
fantastic far favorite favourite feel felt few finally find fine first follow found free full fun
gave get give given glad goes going gone gonna good goodbye got gotten great guess hadn half happen
happy hard hasn haven having hear heard hello help here herself hey hi high himself hold hope hour
however idea important indeed instead interesting isn itself just keep kept kind knew know known
large last late lately later least leave left less let life like little live ll long look lot love
lovely made make many matter may maybe mean meant mention might mind mine minute moment month more
morning most move much must myself near need never new next nice night no nobody none nor not note
noted nothing now off often oh ok okay old once one only open other ours out over own part people
perhaps place plan please point possible pretty probably problem put question quite rather re ready
real really reason recent recently remember reply right rise said same saw say second see seem seen
send sent set several shall share should shouldn show since small some somebody someone something
sometimes somewhere soon sorry sound special start stay still stop stuff such super sure take taken
talk tell than thank theirs themselves then there these thing think those though thought three
through time today together told tomorrow tonight too took totally toward true try turn two under
understand understood until up upon us use used useful usually ve very wait wanna want wasn way week
welcome well went weren whatever whether while whole whose will wish within without won wonder
wonderful work wouldn wow wrong yeah year yep yes yesterday yet yours yourself
"""
_TERMS = frozenset(terms(_WORDS))


def is_everyday(term: str) -> bool:
    return term in _TERMS
