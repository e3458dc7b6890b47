//! Names, heads, effects, and what goes to the interpreter.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use tamis_core::{Effects, ErrorKind, Map, Object, Result, Str, Value};
use tamis_expr::Expression;

use crate::{Names, Witness};

/// A constructor whose result spells out how it was made, and a table of the even numbers' halves.
#[derive(Debug, Default)]
struct Made {
    spelling: String,
    effects: Effects,
    calls: AtomicI64,
}

fn made(spelling: &str, effects: Effects) -> Value {
    Value::object(Made { spelling: spelling.into(), effects, ..Made::default() })
}

impl Object for Made {
    fn type_name(&self) -> Cow<'static, str> {
        "made".into()
    }

    fn repr(&self) -> String {
        self.spelling.clone()
    }

    fn effects(&self) -> Effects {
        self.effects
    }

    fn call(&self, arguments: &mut [Value], keywords: &[(Str, Value)]) -> Result<Value> {
        self.calls.fetch_add(1, Relaxed);
        let given = arguments.iter().map(Value::brief).chain(keywords.iter().map(|(key, it)| format!("{key}={it}")));
        Ok(made(&format!("{}({})", self.spelling, given.collect::<Vec<_>>().join(", ")), Effects::NONE))
    }

    fn call_method(self: Arc<Self>, name: &str, _: &[Value], keywords: &[(Str, Value)]) -> Option<Result<Value>> {
        Some(Ok(made(
            &format!("{}.{name}{}", self.spelling, Value::from(Map::from_iter(keywords.to_vec()))),
            self.effects,
        )))
    }

    fn contains(&self, member: &Value) -> Result<bool> {
        Ok(self.look_up(member)?.is_some())
    }

    fn look_up(&self, key: &Value) -> Result<Option<Value>> {
        Ok(key.as_f64().filter(|number| number % 2.0 == 0.0).map(|number| (number / 2.0).into()))
    }
}

fn names() -> (Names, Arc<Witness>) {
    let witness = Arc::new(Witness::default());
    let values = vec![
        ("Map", made("Map", Effects::NONE)),
        ("aggs.Count", made("aggs.Count", Effects::NONE)),
        ("counter", made("counter", Effects::STATE)),
        ("util.files.text", made("text", Effects::READS_FILES)),
        ("theirs", made("theirs", Effects::PYTHON)),
        ("options", Map::from([("k", 1.into())]).into()),
        ("max", 5.into()),
    ];
    (Names { values, python: Some(witness.clone()) }, witness)
}

#[test]
fn a_head_is_resolved_apart_and_called() {
    let head = |name: &str| Ok(["Map", "ar.Zip"].contains(&name).then(|| made(&name.to_uppercase(), Effects::NONE)));
    for (source, expected) in [
        ("Map", "MAP()"),
        ("ar.Zip('a', *[1], **options)", "AR.ZIP('a', 1, k=1)"),
        ("Map(Map, Map(aggs.Count()))", "MAP(Map, Map(aggs.Count()))"),
        ("Map(max)._set(a=1)._set(b=2)", "MAP(5)._set{'a': 1}._set{'b': 2}"),
        ("counter", "counter"),
        ("[Map(x) for x in 'ab']", "[Map('a'), Map('b')]"),
    ] {
        assert_eq!(
            Expression::parse(source).unwrap().evaluate_headed(&names().0, &head).unwrap().to_string(),
            expected
        );
    }
}

#[test]
fn an_unknown_name_is_refused_before_any_record() {
    for (source, meant) in
        [("lambda r: r in optoins", "options"), ("Map(aggs.Cuont())", "aggs.Count"), ("lambda r: r.pop(lne(r))", "len")]
    {
        let error = names().0.evaluate(source).unwrap_err();
        assert_eq!((error.kind, error.hint), (ErrorKind::Usage, Some(format!("did you mean `{meant}`?"))));
    }
}

#[test]
fn a_lambda_has_the_effects_of_what_it_names() {
    for (source, expected) in [
        ("lambda r: len(r) > max", Effects::NONE),
        ("lambda r, f=counter: f(r)", Effects::STATE),
        ("lambda r: [counter(util.files.text(x)) for x in r]", Effects::STATE | Effects::READS_FILES),
        ("(lambda: lambda r: counter(r))()", Effects::STATE),
    ] {
        let Ok(Value::Object(function)) = names().0.evaluate(source) else { panic!("{source}") };
        assert_eq!(function.effects(), expected, "{source}");
    }
}

#[test]
fn only_what_is_not_native_goes_to_the_interpreter() {
    for (source, expected) in [
        ("Map(lambda r: r['a'], lambda r: r.pop('a'))", "(lambda r: r.pop('a')\n)"),
        ("lambda r, f=theirs: f(r)", "(lambda r, f=theirs: f(r)\n)"),
        ("lambda r: util.files.text(r.pop())", "(lambda r: _util__files__text_(r.pop())\n)"),
        ("Map([lambda: x for x in 'ab'])", "([lambda: x for x in 'ab']\n)"),
        ("Map(1, 2j)", "(2j\n)"),
    ] {
        let (names, witness) = names();
        assert!(names.evaluate(source).is_err());
        assert_eq!(witness.asked.lock().unwrap().last().unwrap(), expected);
    }
}

#[test]
fn nothing_is_called_twice_when_an_operation_is_not_native() {
    let (names, witness) = names();
    assert!(names.call("lambda r: [counter(r), (-8) ** r]", 0.5.into()).is_err());
    assert_eq!(witness.asked.lock().unwrap().last().unwrap(), "a ** b");
    assert_eq!(names.evaluate("counter").unwrap().as_object::<Made>().unwrap().calls.load(Relaxed), 1);
}

#[test]
fn tables_are_searched_in_place() {
    let found =
        names().0.call("lambda n: [n in Map, n + 1 in Map, Map[n], Map.get(n + 1, 'no'), Map.get('a')]", 4.into());
    assert_eq!(found.unwrap().to_string(), "[True, False, 2.0, 'no', None]");
    assert_eq!(names().0.call("lambda n: Map[n]", 3.into()).unwrap_err().message, "KeyError: 3");
}

#[test]
fn a_generator_gives_its_items_as_they_are_asked_for() {
    let Ok(Value::Object(generator)) = names().0.call("lambda n: (n // (2 - x) for x in range(10 ** 18))", 6.into())
    else {
        panic!("no generator")
    };
    let items: Vec<_> = generator.generate().unwrap().map(|item| item.map_err(|error| error.message)).collect();
    assert_eq!(items, [Ok(3.into()), Ok(6.into()), Err("ZeroDivisionError: division by zero".into())]);
}

#[test]
fn names_that_python_may_edit_are_shared() {
    for (source, expected) in [
        ("Filter(lambda r: r['a'] in ids and cfg.get('b'), key=name)", &[][..]),
        ("Map(lambda r, s=seen: s.add(r[field]), key=name)", &["field", "seen"]),
        ("Map(lambda r: r in ids and f(r, cache))", &["cache", "f"]),
        ("Map(seen.add)._set(key=name)", &["seen"]),
    ] {
        assert_eq!(Expression::parse(source).unwrap().shared_names(), expected);
    }
}
