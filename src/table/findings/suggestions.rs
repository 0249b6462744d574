//! Suggests aspects for a file, by the words that its texts use.

use std::cmp::Reverse;
use std::collections::HashSet;

use emochat_core::Language;

const SUGGESTIONS: usize = 5;
/// Only this many texts are read, and of each only this many bytes.
const TEXTS: usize = 2_000;
const TEXT_BYTES: usize = 2_000;

/// Each aspect's English and Chinese name, and words that hint at it. Those that suit any business come
/// first, so they fill the list where the texts hint at too few.
#[rustfmt::skip]
const ASPECTS: [(&str, &str, &str); 22] = [
    ("quality", "质量", "quality broke broken flimsy sturdy durable defective 质量 做工 坏了 耐用 材质"),
    ("price", "价格", "price priced pricey overpriced expensive cheap cost value money 价格 价钱 便宜 贵 性价比 实惠 划算"),
    ("service", "服务", "service staff waiter waitress server rude friendly support manager 服务 客服 态度 店员"),
    ("delivery", "配送", "delivery delivered shipping shipped arrived courier parcel driver 配送 送餐 送到 送达 快递 物流 发货 骑手"),
    ("ease of use", "易用性", "easy intuitive confusing setup instruction interface 好用 难用 操作 安装 界面"),
    ("food", "口味", "food meal dish delicious tasty bland flavor flavour pizza chicken burger 好吃 难吃 味道 口味 菜"),
    ("portion size", "分量", "portion serving 分量 份量 量大 量少 量足 量小 量太 量很"),
    ("drinks", "饮品", "drink wine beer cocktail coffee 饮料 奶茶 咖啡 啤酒"),
    ("atmosphere", "环境", "atmosphere ambience ambiance decor cozy cosy vibe 环境 氛围 装修"),
    ("waiting time", "等待时间", "wait waited waiting queue 排队 等位 上菜"),
    ("cleanliness", "卫生", "clean dirty filthy spotless smelly 卫生 干净 脏"),
    ("location", "位置", "location located parking downtown 位置 交通 地铁 停车"),
    ("room", "房间", "room bed bathroom shower 房间 床 卫生间"),
    ("packaging", "包装", "packaging packaged box wrapped 包装 餐盒 盒子 洒了"),
    ("size", "尺寸", "size sizing fit tight 尺寸 尺码 大小 偏小 偏大"),
    ("comfort", "舒适度", "comfortable uncomfortable comfort comfy 舒服 舒适"),
    ("design", "外观", "design colour color stylish sleek ugly 外观 颜色 好看 漂亮 款式"),
    ("battery", "电池", "battery batteries charging charger 电池 续航 充电 待机"),
    ("sound", "音质", "sound audio speaker bass volume 音质 声音 音效"),
    ("screen", "屏幕", "screen display 屏幕 显示"),
    ("performance", "性能", "lag laggy crash crashed crashes freeze bug buggy 性能 卡顿 流畅 死机 闪退"),
    ("refunds", "退换货", "refund refunded warranty replacement 退款 退货 换货 售后"),
];

/// Five aspects that the texts are likely to speak of, named in the language of most of them.
pub fn suggest_aspects<S: AsRef<str>>(texts: impl IntoIterator<Item = S>) -> Vec<&'static str> {
    let mut hints = [0; ASPECTS.len()];
    let (mut english, mut chinese) = (0, 0);
    for text in texts.into_iter().take(TEXTS) {
        let text = text.as_ref();
        let text = text[..text.floor_char_boundary(TEXT_BYTES)].to_lowercase();
        match Language::of(&text) {
            Some(Language::Zh) => chinese += 1,
            Some(Language::En) => english += 1,
            None => {}
        }
        let words = text.split(|c: char| !c.is_ascii_alphabetic());
        let words: HashSet<&str> =
            words.flat_map(|word| [word, word.trim_end_matches('s')]).collect();
        let is_used =
            |cue: &str| if cue.is_ascii() { words.contains(cue) } else { text.contains(cue) };
        for (count, (.., cues)) in hints.iter_mut().zip(ASPECTS) {
            *count += usize::from(cues.split(' ').any(is_used));
        }
    }
    let mut ranked: Vec<_> = hints.into_iter().zip(ASPECTS).collect();
    ranked.sort_by_key(|&(count, _)| Reverse(count));
    let name = |&(_, (en, zh, _)): &(usize, (&'static str, &'static str, &str))| {
        if chinese > english { zh } else { en }
    };
    ranked[..SUGGESTIONS].iter().map(name).collect()
}
