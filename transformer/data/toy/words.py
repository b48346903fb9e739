"""The words of the toy grammar, and the German endings that go with them."""

from typing import NamedTuple


class Noun(NamedTuple):
    english: str
    german: str
    gender: str  # "m", "f" or "n"


class Verb(NamedTuple):
    english: str
    german: str
    particle: str = ""  # the separable front of the verb: "abholen" is "holt ... ab"


def nouns(listing: str) -> list[Noun]:
    return [Noun(*entry.split()) for entry in listing.split(",")]


def verbs(listing: str) -> list[Verb]:
    return [Verb(*entry.split()) for entry in listing.split(",")]


def words(listing: str) -> list[tuple[str, str]]:
    return [(entry.split()[0], entry.split()[1]) for entry in listing.split(",")]


# No noun here changes its form with its case, as "Junge" and "Löwe" would.
PEOPLE = nouns(
    "man Mann m, father Vater m, king König m, brother Bruder m, "
    "woman Frau f, mother Mutter f, queen Königin f, sister Schwester f"
)
ANIMALS = nouns(
    "dog Hund m, bird Vogel m, fox Fuchs m, cat Katze f, goat Ziege f, duck Ente f, "
    "horse Pferd n, sheep Schaf n, pig Schwein n"
)
THINGS = nouns(
    "ball Ball m, key Schlüssel m, chair Stuhl m, basket Korb m, lamp Lampe f, cup Tasse f, "
    "bottle Flasche f, bag Tasche f, book Buch n, picture Bild n, bicycle Fahrrad n, boat Boot n"
)
PLACES = nouns(
    "house Haus n, castle Schloss n, tree Baum m, tower Turm m, church Kirche f, bridge Brücke f"
)

INTRANSITIVE = verbs(
    "sleeps schläft, waits wartet, plays spielt, sits sitzt, arrives kommt an, awakens wacht auf"
)
TRANSITIVE = verbs(
    "sees sieht, finds findet, carries trägt, hides versteckt, "
    "fetches holt ab, watches schaut an, touches fasst an, takes nimmt mit"
)
DITRANSITIVE = verbs("gives gibt, shows zeigt, brings bringt, offers bietet an")
REASONS = verbs("likes mag, needs braucht, knows kennt, selects wählt aus")

ADJECTIVES = words(
    "small klein, big groß, old alt, beautiful schön, good gut, famous berühmt, strange seltsam"
)
COLOURS = words("red rot, green grün, blue blau, white weiß, black schwarz, yellow gelb")
MOODS = words("hungry hungrig, tired müde, curious neugierig, happy glücklich")  # never of things
STATES = words("broken kaputt, new neu, expensive teuer, cheap billig")  # only of things
PREPOSITIONS = words("behind hinter, beside neben, opposite gegenüber")  # all with the dative

CASES = ("nominative", "accusative", "dative")
# For each gender: the form in each of those three cases.
DEFINITE = {"m": ("der", "den", "dem"), "f": ("die", "die", "der"), "n": ("das", "das", "dem")}
INDEFINITE = {
    "m": ("ein", "einen", "einem"),
    "f": ("eine", "eine", "einer"),
    "n": ("ein", "ein", "einem"),
}
AFTER_DEFINITE = {"m": ("e", "en", "en"), "f": ("e", "e", "en"), "n": ("e", "e", "en")}
AFTER_INDEFINITE = {"m": ("er", "en", "en"), "f": ("e", "e", "en"), "n": ("es", "es", "en")}
PRONOUNS = {"m": ("er", "ihn", "ihm"), "f": ("sie", "sie", "ihr"), "n": ("es", "es", "ihm")}
