"""English words so ordinary that two texts which share one need have nothing to do with each other.

Counting would show that in a large scope, but in a small one every word is rare. Nothing stored
depends on this list, so it can change. It leaves out words that are often what someone wants
forgotten, such as those of health, money, family and belief.
"""

from .terms import terms

_WORDS = """
able above absolutely accept achieve across actually add advice after afternoon again against ago
agree ahead all allow almost alone along already alright also although always amazing another answer
any anybody anyone anything anyway anywhere appreciate area aren around ask attention available away
awesome awful back bad base beautiful became because become before began begin behind being below
best better between beyond big bit both break brilliant bring brought build busy bye call came can
cannot care carry case catch cause certain certainly challenge chance change check cheer choice
choose clear close come common complete congrats congratulations consider continue cool could couldn
course create curious currently d day dear decide decision deep definitely deserve detail didn
difference different difficult discuss doesn don done doubt down drop during each early easy effort
either else encourage end enjoy enough entire especially even evening ever every everybody everyone
everything exactly example excited experience explain express extra fact fair fantastic far fast
favorite favourite feel felt few fill finally find fine finish first focus follow forget forward
found free full fun future gave get give given glad go goal goes going gone gonna good goodbye got
gotten grateful great grow guess hadn half handle happen happy hard hasn haven having hear heard
hello help here herself hey hi high himself hit hold hope hour however huge idea image imagine
impact important impressive improve include incredible indeed information inspire instead
interesting isn issue itself join journey just keep kept kind knew know known large last late lately
later learn least leave left less let level life like little live ll long look lot love lovely lucky
m made main major make manage many matter may maybe mean meant meet mention might mind mine minute
moment month more morning most move much must myself natural near need never new next nice night no
nobody none nor normal not note noted nothing notice now off offer often oh ok okay old once one
only open opportunity option other ours out over own part people perfect perhaps photo pic picture
place plan please point possible powerful prefer pretty probably problem progress proud provide push
put question quick quite rather re reach ready real realise realize really reason recent recently
remember remind reply result right rise run said same saw say second see seem seen send sent set
several shall share should shouldn show similar simple since situation small some somebody someone
something sometimes somewhere soon sorry sound special start stay step still stop strong stuff
success such suggest super support sure surprise take taken talk tell than thank theirs themselves
then there these thing think those though thought three through time tip today together told
tomorrow tonight too took top totally tough toward true try turn two type under understand
understood until up update upon us use used useful usually ve very view wait wanna want wasn watch
way week welcome well went weren whatever whether while whole whose will wish within without won
wonder wonderful work worry worth wouldn wow wrong yeah year yep yes yesterday yet yours yourself
"""
_TERMS = frozenset(terms(_WORDS))


def is_everyday(term: str) -> bool:
    return term in _TERMS
