use serde::Deserialize;
use tamis_models::{Filter, resize};

use crate::oracle::{Picture, expected};

#[derive(Deserialize)]
struct Case {
    filter: String,
    from: Picture,
    to: Picture,
}

#[test]
fn resizing_gives_the_same_bytes_as_pillow() {
    for case in expected::<Vec<Case>>("/resizes") {
        let filters = [Filter::Bilinear, Filter::Bicubic, Filter::Lanczos];
        let filter = filters.into_iter().find(|filter| format!("{filter:?}") == case.filter).unwrap();
        let (from, to) = (case.from.image(), case.to.image());
        let is_same = resize(&from, to.width, to.height, filter) == to;
        assert!(is_same, "{filter:?} from {}x{} to {}x{}", from.width, from.height, to.width, to.height);
    }
}
