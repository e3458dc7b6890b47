"""Seeded texts that are awkward for text operators."""

import html.entities
import json
import random
import unicodedata

WORDS = "the The of and a cat dog, Dog. rain bad BAD word 42 3.14 (x) -- don't İstanbul ΟΔΟΣ Πολύ Где ØRE naïve".split()  # noqa: SIM905
SIGNS = [*"，。、„”“«»１」「《》´∶：？！（）；–—．～’…━〈〉【】％►一上士ン😀©½²ⅷ́ाK", "👍🏽", "中文"]
SPACES = [*" " * 30, *"\n\n\n\t\r\x0b\x0c\x1c\x1f\x84\x85\xa0\u2003\u200b\u2028\u2029\u2060\u3000\ufffc", "\r\n", ""]
LINKS = (  # noqa: SIM905
    "http:// https: a-b: mailto:x www. WWW2. example.com/ .org/ -a.b.cn/ ( ) (a) (a(b)c) < > / ? . , : _ é 中 1 x/y @ "
    "me@ a.org A.ORG +tag /* */ /*/ Copyright // # -- ſ İ"
).split()
SENTENCES = [
    "Voilà le travail, c’est déjà l’été à Noël… “très” bien — 5 € où ça",
    "Não há nada àquele preço, às vezes É ÓTIMO; ¿Qué pasó? ¡Sí! 25 °C ± ½",
    "Größe für Übungen, Ångström, Šárka žije v Łodzi, İstanbul'da ığdır, Rīga ķēde",
    "Всё хорошо, Россия № 5 и Київ; Καλημέρα κόσμε, Άλφα Ώρα",
    "你好，世界！这是（测试）。こんにちは ｶﾞｷ ＡＢＣ 한국어 مرحبا بالعالم हिन्दी",
    "ﬁne ﬂow ĳs ŉ ǅ 😀 (ง'⌣')ง ├─┤ x² ≈ √2 ™ © 2020 • e\u0301 Å",
]
MISREAD = "latin-1 cp1252 cp1252 cp1251 cp1250 cp1253 cp1254 cp1257 iso-8859-2 mac-roman cp437".split()  # noqa: SIM905
NOISE = [*"<&;\n\n\r\0\x1a\x7f\x81\x85\x92\ufeff\ufffd\u2028 ?ÃÂÀ", "\x1b[1;31m", "\r\n", "À\x80", "í\xa0½í¸\x80"]
NOISE += ["&amp;", "&amp;lt;", "&#39;", "&#x2019;", "&#59;", "&#150;", "&#0;", "&#xFFFE;", "&#1a;", "&#99999999999;"]


def any_character(chance, below):
    """One that Unicode has had for long, so that every Python agrees about it."""
    while unicodedata.ucd_3_2_0.category(character := chr(chance.randrange(below))) in ("Cn", "Cs"):
        pass
    return character


def mixed(seed, count):
    chance = random.Random(seed)

    def text():
        parts = WORDS * 4 + chance.choice([SIGNS, LINKS]) + [any_character(chance, 0x3400) for _ in range(10)]
        pieces = ["".join(chance.choices(parts, k=chance.choice([1, 1, 1, 2, 5]))) for _ in range(chance.randrange(40))]
        return "".join(piece + chance.choice(SPACES) for piece in pieces * chance.choice([1, 1, 1, 3]))

    return ["", " ", "\n", "a", "#a\n\n//b\nc", "#a\n#b", *(text() for _ in range(count)), *tangles(seed, count // 4)]


def tangles(seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices([*LINKS, " ", "\n"], k=chance.randrange(25))) for _ in range(count)]


def misread(text, chance):
    encoding, is_lossy = chance.choice(MISREAD), chance.random() < 0.3
    read = (bytes([it]).decode(encoding, "ignore") or ("\ufffd" if is_lossy else chr(it)) for it in text.encode())
    return "".join(read).replace("\xa0", chance.choice("\xa0\xa0 "))


def mojibake(seed, count):
    chance, entities = random.Random(seed), sorted(html.entities.html5)

    def part():
        sentence = chance.choice(SENTENCES)
        text = sentence[chance.randrange(len(sentence)) :][: chance.randrange(1, 30)]
        for _ in range(chance.choice([0, 1, 1, 1, 2, 3])):
            text = misread(text, chance)
        legacy = chance.randbytes(3).decode(chance.choice(MISREAD), "replace")
        entity = "&" + chance.choice([str, str.upper])(chance.choice(entities))
        return chance.choice([text, text, text, chance.choice(NOISE), legacy, entity, any_character(chance, 0x10000)])

    return ["".join(part() for _ in range(chance.choice([1, 1, 2, 3, 8]))) for _ in range(count)]


def write_lists(folder):
    (folder / "stopwords.json").write_text(json.dumps({"en": ["the", "of", "a"], "zh": ["的", "我们", "上海"]}))
    (folder / "more_stopwords.json").write_text(json.dumps({"en": ["and", "οδος", "Dog"]}))
    (folder / "flagged_words.json").write_text(json.dumps({"en": ["bad", "the cat"], "ru": ["где"]}))
    return str(folder)
