//! Damaged recipes, flows and options give a plan or placed mistakes, and never a panic.

use tamis_core::{ErrorKind, Host};
use tamis_plan::compile_text;
use tamis_plan::manual::Page;

const FLOW: &str = r#"
consts: {least: 3, names: [a, "eval(str(least))"], more: [$HOME]}
nodes:
  keep: "Filter(lambda r: r['n'] >= least)"
  total: aggs.Sum('n')._set(target_key='sum')
  rest: Fork(Select(*names), If(Not(keep), key='n'), video_duration_filter(min_duration=least))
loader: "Array([{'n': 1}])"
processor: Chain(keep, Group('n'), total, rest, WriteJson('never.jsonl'))
"#;
const RECIPES: [&str; 3] =
    [include_str!("../../../examples/quickstart.yaml"), include_str!("../../../examples/video-curation.yaml"), FLOW];
const VALUES: [&str; 22] = [
    "0",
    "-1",
    "1e400",
    ".nan",
    "-.inf",
    "0.5",
    "18446744073709551615",
    "''",
    "x",
    "yes",
    "null",
    "[]",
    "[0, 0]",
    "[1, 2, 3, 4]",
    "{}",
    "{a: 1}",
    "[[]]",
    "'\"'",
    "&a [*a]",
    "!!binary x",
    "中",
    "{top_p: 2}",
];

fn check(text: &str, options: &[String]) -> bool {
    let Err(errors) = compile_text("r.yaml", text, options, &Host::default()) else { return true };
    let is_placed = |message: &str| ["r.yaml", "--", "a recipe takes"].iter().any(|start| message.starts_with(start));
    assert!(!errors.is_empty(), "{text}");
    assert!(errors.iter().all(|error| error.kind == ErrorKind::Usage && is_placed(&error.message)), "{errors:?}");
    false
}

#[test]
fn mutated_recipes() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    assert!(RECIPES.iter().all(|text| check(text, &[])));
    for _ in 0..1500 {
        let mut letters: Vec<_> = random.choice(RECIPES).unwrap().chars().collect();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..letters.len());
            let sign = random.choice(" \n\t:-[]{},&*!|>'\"#%?0é()=.$".chars().collect::<Vec<_>>());
            letters.splice(at..(at + random.usize(..3)).min(letters.len()), sign);
        }
        accepted += usize::from(check(&String::from_iter(letters), &[]));
    }
    assert!((1..1500).contains(&accepted));
}

#[test]
fn every_parameter_with_awkward_values() {
    let mut random = fastrand::Rng::with_seed(2);
    let [(_, operators), (_, loaders), _] = Page::all();
    let pages = [Page::named("recipe").unwrap(), Page::named("flow").unwrap(), operators, loaders];
    for page in pages.into_iter().flatten() {
        for (line, value) in page.lines.iter().flat_map(|line| VALUES.map(|value| (line, value))) {
            let (text, option) = match page.name {
                "recipe" => (format!("process: []\n{}: {value}", line.name), line.name.clone()),
                "flow" => (format!("{FLOW}{}: {value}", line.name), line.name.clone()),
                name => (format!("process: [{name}: {{{}: {value}}}]", line.name), format!("{name}.{}", line.name)),
            };
            let option = option + random.choice(["", "", ".a", ".0", "."]).unwrap();
            check(&text, &[]);
            check(&text, &[format!("--{option}"), random.choice(VALUES).unwrap().to_owned()]);
        }
    }
}
