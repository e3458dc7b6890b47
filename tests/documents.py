"""Made-up texts with near-duplicates among them."""

import random
from itertools import combinations

CHINESE = """我们 今天 研究 数据 处理 方法 学生 老师 城市 发展 经济 问题 历史 文化 科学 技术 世界 国家
工作 时间 生活 社会 公司 市场
音乐 电影 朋友 家庭 医院 学校 天气 河流 森林 动物 语言 故事 电脑 网络 安全 交通""".split()  # noqa: SIM905


def words(chance, count, vocabulary=()):
    return [chance.choice(vocabulary) if vocabulary else f"w{chance.randrange(5000)}" for _ in range(count)]


def edited(chance, original, edits):
    copy = list(original)
    for place in chance.sample(range(len(copy)), edits):
        copy[place] = f"x{chance.randrange(10**6)}"
    return copy


def pairs(count, length, most_edits, seed=1):
    """Texts 2n and 2n + 1 differ in up to so many words."""
    chance = random.Random(seed)
    originals = [words(chance, length) for _ in range(count)]
    return [" ".join(it) for one in originals for it in (one, edited(chance, one, chance.randint(0, most_edits)))]


def jaccard(one, other, width=5):
    one, other = ({*zip(*(text.split()[at:] for at in range(width)), strict=False)} for text in (one, other))
    return len(one & other) / len(one | other)


def first_of_groups(hashes, distance):
    """For each hash, the first one that a chain of near ones leads to."""
    first = list(range(len(hashes)))
    for one, other in combinations(range(len(hashes)), 2):
        if (hashes[one] ^ hashes[other]).bit_count() <= distance:
            low, high = sorted((first[one], first[other]))
            first = [low if it == high else it for it in first]
    return first


def rows(texts):
    return [{"id": place, "text": text} for place, text in enumerate(texts)]
