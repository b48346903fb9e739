"""What the name of a column says about it, and which row of a table holds the names."""

import re
from collections.abc import Sequence

from transformer.data.reading.delimited import Row

# Each language's code, then its other names. One that is missing is known by its content alone.
NAMES = """
    ar ara arabic, bn ben bengali, cs ces czech, da dan danish, el ell greek, fa pes persian,
    de deu ger german deutsch allemand alemán 德语 德文 ドイツ語, fi fin finnish, he heb hebrew,
    en eng english englisch anglais inglés английский 英语 英文 英語 영어, hi hin hindi,
    es spa spanish español spanisch 西班牙语, hu hun hungarian, it ita italian italiano,
    fr fra fre french français französisch 法语 法文, ko kor korean 韩语 한국어,
    ja jp jpn japanese japanisch 日语 日文 日本語, nl nld dutch nederlands, pl pol polish polski,
    pt por portuguese português, ro ron romanian, ru rus russian русский 俄语, sv swe swedish,
    sw swa swh swahili, th tha thai, tr tur turkish türkçe, uk ukr ukrainian, ur urd urdu,
    vi vie vietnamese, zh cn cmn zho chinese mandarin chinesisch 中文 汉语 漢語 中国語
"""
LANGUAGES = {name: names.split()[0] for names in NAMES.split(",") for name in names.split()}
SOURCE, TARGET, ASIDE, GENERAL, REGIONS = (
    set(names.split())
    for names in (
        "source src input original front quelle 原文",
        "target tgt trg output translation translated reference back ziel 译文 翻译 訳文",
        """attribution author category comment comments date domain licence license link note
        notes owner remark remarks split tag tags topic url user username 备注""",
        """col column id index lang language no number phrase satz sentence sentences text
        unnamed word words übersetzung 句子 序号 编号""",
        "us gb br tw hans hant latn cyrl arab jpan simplified traditional",
    )
)
KNOWN = {*LANGUAGES, *SOURCE, *TARGET, *ASIDE, *GENERAL}
WORD_GAP = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])|(?=句子|原文|译文|翻译)")
SENTENCE_END = tuple(".!?。！？")
TOP = 10  # a header is among so many first rows


def words(name: str) -> list[str]:
    """The words of a name such as sourceText or translation.en, if all are usual in a header."""
    found = [word.lower() for word in WORD_GAP.split(name.rpartition(".")[2]) if word]
    telling = [word for word in found if word not in REGIONS and len(word) > 1]
    is_label = not name.strip().endswith(SENTENCE_END) and KNOWN.issuperset(telling)
    return telling if is_label else []


def language_named(name: str) -> str:
    """The code of the language that a name stands for, or ""."""
    code = name.rpartition(".")[2].strip()
    unlisted = code if re.fullmatch("[a-z]{2}", code) and code not in GENERAL else ""
    return next((LANGUAGES[word] for word in words(name) if word in LANGUAGES), unlisted)


def spelled(name: str) -> str:
    return " ".join(name.split()).casefold()


def is_sentence(cell: str) -> bool:
    return cell.endswith(SENTENCE_END) and cell.lower() not in ("no.", "nr.")


def count_top(rows: Sequence[Row], wanted: Sequence[str]) -> tuple[int, bool]:
    """How many rows stand above the pairs, and whether the last of them is a header."""
    top = [[cell.strip() for cell in cells] for _, cells in rows[:TOP]]
    names = {spelled(name) for name in wanted if not name.isdecimal()}
    for at, cells in enumerate(top):
        if names and names <= set(map(spelled, cells)):
            return at + 1, True
    # A title fills one cell. Above the header there may also be a row that groups its columns.
    wide = [at for at, cells in enumerate(top) if sum(map(bool, cells)) > 1]
    wide = [at for at in wide if not top[at][0].startswith("# ") or words(top[at][0])] or [0]
    for at in wide[:3]:
        if any(map(is_sentence, top[at])):
            break
        # A code such as eng that comes again in the next row is a value, and not a name.
        labels = set(top[at]).difference(*top[at + 1 : at + 2])
        if len({tuple(words(cell)) for cell in labels} - {()}) > 1:
            return at + 1, True
    below = [cells for _, cells in rows[wide[0] + 1 :]]
    is_header = looks_like_header(top[wide[0]], below)
    return wide[0] + is_header, is_header


def looks_like_header(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a first row holds names, although at most one of them is a usual one."""
    if any(len(cell.split()) > 3 or is_sentence(cell) for cell in cells):
        return False
    filled = [cell for cell in cells if cell]
    are_codes = all(len(c) == 2 and not c.istitle() for c in filled)  # "Hi" and "Ja" are words
    if any(words(cell) and (are_codes or len(cell) > 3 or not cell.isascii()) for cell in filled):
        return True
    if filled == [str(number) for number in range(len(filled))]:
        return True  # pandas numbers the columns that have no names
    return any(  # such as the empty cell above pandas' index
        not cell.isdecimal() and all(row[at:] and row[at].strip().isdecimal() for row in below)
        for at, cell in enumerate(cells if below else [])
    )
