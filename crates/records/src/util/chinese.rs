//! Traditional Chinese characters to simplified ones.

use std::sync::LazyLock;

use foldhash::HashMap;
use hanconv::RawDictionary;
use tamis_core::{Registry, Result, Settings, Utility, Value, parameters};

use super::text_of;

/// Pairs of a character and what it becomes, where SmartETL differs from OpenCC's table on common characters:
/// quotation marks, characters that names need, and variants.
const EXCEPTIONS: &str = "「“ 」” 『‘ 』’ 乾乾 崑崑 昇昇 苧苧 鍾锺 锺钟 倣仿 傚效 勦剿 啗啖 啣衔 妳你 姪侄 嬝袅 拚拼 揹背 搆构 搾榨 \
    暱昵 毬球 燄焰 牠它 牴抵 瑯琅 痲痳 痺痹 瘉愈 睪睾 瞇眯 瞭了 砲炮 箠棰 篛箬 簷檐 籐藤 繙翻 貍狸 踫碰 銲焊 鎗枪 鑤刨 阬坑 \
    隄堤 餽馈 鼇鳌 渖沈 谘咨 醯酰 钜巨 镟旋 舖铺";

static SIMPLIFIED: LazyLock<HashMap<char, char>> = LazyLock::new(|| {
    let table = RawDictionary::TSCharacters.iter().map(|(from, to)| from.chars().next().zip(to.chars().next()));
    let exceptions = EXCEPTIONS.split(' ').map(|pair| pair.chars().next().zip(pair.chars().nth(1)));
    table.chain(exceptions).flatten().collect()
});

pub fn register(registry: &mut Registry) {
    registry.utility::<ZhSimple>("util.langs.zh_simple");
}

parameters! {
    /// Turns traditional Chinese characters into simplified ones, one by one.
    struct ZhSimple {
        /// The text.
        s: Value,
    }
}

impl Utility for ZhSimple {
    fn call(self, _: &Settings) -> Result<Value> {
        Ok(simplified(&text_of(&self.s)?))
    }
}

pub fn simplified(text: &str) -> Value {
    Value::Str(text.chars().map(|letter| SIMPLIFIED.get(&letter).copied().unwrap_or(letter)).collect())
}
