//! Values come back as they went in, or as a type that holds them exactly, or not at all.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use cotick::Scheduler;
use cotick::save::{Save, Script};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

thread_local! {
    static SEEN: RefCell<Option<Box<dyn Any>>> = const { RefCell::new(None) };
}

trait Data: Serialize + DeserializeOwned + Debug + 'static {}
impl<T: Serialize + DeserializeOwned + Debug + 'static> Data for T {}

async fn show<T: Data>(_: Script, value: T) {
    SEEN.set(Some(Box::new(value)));
}

/// Saves a script whose argument is an `A`, and loads it into a build where that is a `B`.
fn read_as<B: Data>(value: impl Data) -> Option<B> {
    fn save<A: Data>(value: A) -> Vec<u8> {
        let old = Scheduler::builder().script("show", show::<A>).build();
        old.task("show").start(show::<A>, value);
        old.save().unwrap().to_bytes()
    }
    let mut new = Scheduler::builder().script("show", show::<B>).build();
    let mismatches = new.load(&Save::from_bytes(&save(value)).unwrap()).unwrap();
    new.tick();
    let seen = SEEN.take().map(|value| *value.downcast().unwrap());
    assert_eq!(mismatches.len(), usize::from(seen.is_none()));
    seen
}

#[track_caller]
fn assert_kept<T: Data>(values: impl IntoIterator<Item = T>) {
    for value in values {
        let expected = format!("Some({value:?})");
        assert_eq!(format!("{:?}", read_as::<T>(value)), expected);
    }
}

/// Each `value => Type` must be a misfit.
macro_rules! assert_misfits {
    ($($value:expr => $type:ty),* $(,)?) => {
        let read = [$(read_as::<$type>($value).map(|it| format!("{} as {it:?}", stringify!($value)))),*];
        assert_eq!(Vec::from_iter(read.into_iter().flatten()), [""; 0]);
    };
}

macro_rules! data {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        $item
    )*};
}

data! {
    struct Unit;
    struct Id(u32);
    struct Pair(u8, u8);
    struct Empty {}
    struct Point { x: i32, y: i32 }
    struct Options { unit: Option<()>, twice: Option<Option<u8>> }
    enum External { Unit, Wraps(()), Maybe(Option<()>), Tuple(u8, i8), Named { x: u8 }, Bare() }
}

fn options() -> [Options; 3] {
    [(None, None), (Some(()), Some(None)), (None, Some(Some(0)))]
        .map(|(unit, twice)| Options { unit, twice })
}

fn externals() -> [External; 7] {
    use External::*;
    [
        Unit,
        Wraps(()),
        Maybe(None),
        Maybe(Some(())),
        Tuple(1, -1),
        Named { x: 2 },
        Bare(),
    ]
}

#[test]
fn nested_options_and_units_stay_apart() {
    assert_kept([None, Some(())]);
    assert_kept([None, Some(Unit)]);
    assert_kept([None, Some(None), Some(Some(None)), Some(Some(Some(())))]);
    assert_kept([None, Some(None), Some(Some(7_u8))]);
    assert_kept([vec![], vec![None, Some(()), None]]);
    assert_kept([None, Some(Vec::<()>::new()), Some(vec![(), ()])]);
    assert_kept(options());
    assert_kept([(Unit, Id(1), Pair(2, 3), Empty {}, [0_u8; 0])]);
}

#[test]
fn integers_keep_every_width() {
    let around = |bits: u32| [(1_u128 << bits) - 1, 1 << bits, (1 << bits) + 1];
    let edges = Vec::from_iter(
        [0, 5, 7, 8, 15, 16, 31, 32, 63, 64, 126]
            .into_iter()
            .flat_map(around),
    );
    assert_kept([edges.clone(), vec![u128::MAX]]);
    assert_kept([Vec::from_iter(
        edges.iter().map(|&it| (it as i128, -(it as i128))),
    )]);
    assert_kept([(
        i128::MIN,
        i128::MAX,
        i64::MIN,
        u64::MAX,
        i8::MIN,
        usize::MAX,
    )]);
}

#[test]
fn floats_keep_their_bits() {
    for bits in [0, 1, 1 << 31, 0x3dcc_cccd, 0x7f80_0000, 0x7fc0_0000] {
        assert_eq!(
            read_as::<f32>(f32::from_bits(bits)).map(f32::to_bits),
            Some(bits)
        );
    }
    assert_kept([
        0.1,
        -0.0,
        1.0,
        f64::MAX,
        f64::MIN_POSITIVE,
        f64::NEG_INFINITY,
        f64::NAN,
    ]);
}

#[test]
fn text_lists_and_maps_are_kept_at_any_length() {
    for length in [0, 15, 16, 31, 32, 255, 256, 65_536] {
        assert_kept(["x".repeat(length)]);
        assert_kept([vec![true; length]]);
    }
    assert_kept([(
        '\0',
        'é',
        '🐉',
        std::ffi::CString::from(c"bytes"),
        std::time::Duration::MAX,
    )]);
    assert_kept([BTreeMap::from_iter(
        (0..300).map(|key| ((key, -key), Some(()))),
    )]);
    assert_kept([BTreeMap::from([
        (None, 0),
        (Some(None), 1),
        (Some(Some(())), 2),
    ])]);
    assert_kept([BTreeSet::from([1, 2, 3])]);
    assert_kept([Ok(()), Err(())]);
}

#[test]
fn every_tagging_of_an_enum_works() {
    data! {
        #[serde(tag = "kind")]
        enum Internal { Unit, Point(Point), Options(Options), Named { inner: External, big: u64, real: f32 } }
        #[serde(tag = "kind", content = "of")]
        enum Adjacent { Unit, Maybe(Option<Option<()>>), Tuple(u8, i128), Named { x: u8 } }
        #[serde(untagged)]
        enum Untagged { Number(i64), Real(f64), Text(String), Point(Point), List(Vec<Option<()>>), Unit }
    }
    let point = Point { x: 1, y: -1 };
    assert_kept(externals());
    assert_kept([Internal::Unit, Internal::Point(point.clone())]);
    assert_kept(options().map(Internal::Options));
    assert_kept(externals().map(|inner| Internal::Named {
        inner,
        big: u64::MAX,
        real: 0.1,
    }));
    assert_kept([
        Adjacent::Unit,
        Adjacent::Tuple(1, i128::MIN),
        Adjacent::Named { x: 1 },
    ]);
    assert_kept([None, Some(None), Some(Some(()))].map(Adjacent::Maybe));
    assert_kept([
        Untagged::Number(-1),
        Untagged::Real(1.0),
        Untagged::Text("a".into()),
    ]);
    assert_kept([
        Untagged::Point(point),
        Untagged::List(vec![None, Some(()), None]),
        Untagged::Unit,
    ]);
}

#[test]
fn flattened_and_skipped_fields_work() {
    data! {
        struct Flat {
            #[serde(default, skip_serializing_if = "Option::is_none")]
            id: Option<u8>,
            #[serde(flatten)]
            options: Options,
            #[serde(flatten)]
            rest: BTreeMap<String, u8>,
        }
    }
    let rest = BTreeMap::from_iter((0..20).map(|key| (format!("key{key}"), key)));
    for id in [None, Some(1)] {
        assert_kept(options().map(|options| Flat {
            id,
            options,
            rest: rest.clone(),
        }));
    }
}

#[test]
fn fields_and_variants_are_found_by_name() {
    data! {
        struct Later {
            #[serde(default)]
            z: i32,
            y: i64,
            #[serde(alias = "x")]
            across: i8,
            label: Option<String>,
        }
        enum Reordered { New, #[serde(alias = "Named")] Renamed { x: u16 }, Unit }
    }
    let later = Later {
        z: 0,
        y: 2,
        across: 1,
        label: None,
    };
    assert_eq!(read_as(Point { x: 1, y: 2 }), Some(later));
    assert_eq!(read_as(External::Unit), Some(Reordered::Unit));
    assert_eq!(
        read_as(External::Named { x: 1 }),
        Some(Reordered::Renamed { x: 1 })
    );
}

#[test]
fn a_type_that_holds_the_value_exactly_fits() {
    assert_eq!(read_as(200_u8), Some(200_u32));
    assert_eq!(read_as(200_u64), Some(200_u8));
    assert_eq!(read_as(-5_i128), Some(-5_i8));
    assert_eq!(read_as(u64::MAX), Some(i128::from(u64::MAX)));
    assert_eq!(read_as(0.1_f32), Some(f64::from(0.1_f32)));
    assert_eq!(read_as(0.5_f64), Some(0.5_f32));
    assert_eq!(read_as(7_u32), Some(Id(7)));
    assert_eq!(read_as(Pair(1, 2)), Some(vec![1, 2]));
    assert_eq!(read_as('a'), Some("a".to_owned()));
}

#[test]
fn a_number_is_never_wrapped_or_rounded() {
    assert_misfits! {
        256_u32 => u8, -1_i32 => u32, u32::MAX => i32, u64::MAX => i64, u128::MAX => i128,
        -1_i128 => u128, i128::MIN => i64, 0.1_f64 => f32, 1e300_f64 => f32, 0.5_f32 => u32,
        16_777_217_u32 => f32, u64::MAX => f64, i64::MAX => f64, u128::MAX => f32, 1_u8 => bool,
        true => u8, 97_u32 => char, 1_u8 => String,
    }
}

#[test]
fn a_value_of_another_shape_is_a_misfit() {
    data! {
        struct Size { width: i32, height: i32 }
        #[serde(deny_unknown_fields)]
        struct Strict { x: i32 }
        enum Other { Unit(u8), Wraps { x: u8 }, Tuple(u8), Named(u8, u8), Maybe }
    }
    let point = || Point { x: 1, y: 2 };
    assert_misfits! {
        (1, 2) => Point, point() => (i32, i32), point() => Size, point() => Strict, point() => Vec<i32>,
        (1, 2, 3) => (u8, u8), (1,) => (u8, u8), vec![1, 2, 3] => [u8; 2], vec![1] => (), 0_u8 => (),
        () => u8, None::<u8> => u8, None::<u8> => (), Some(()) => Option<u8>, Some(None::<u8>) => Option<u8>,
        "ab".to_owned() => char, vec![97_u8] => String, "a".to_owned() => Vec<u8>, 0_u8 => External,
        External::Unit => Other, External::Wraps(()) => Other, External::Tuple(1, 1) => Other,
        External::Named { x: 1 } => Other, External::Bare() => Other, External::Maybe(Some(())) => Other,
        BTreeMap::from([(0, 1), (1, 2)]) => Point, Vec::<u8>::new() => Empty,
    }
}

#[test]
fn a_saved_value_that_misfits_starts_its_scope_again() {
    use crate::rig::{Rig, S, say};
    async fn script<T: Data + From<u8> + Sync>(s: S, (): ()) {
        let value = s.get(|world| T::from(world.tick as u8)).await;
        s.wait(2).await;
        say(&s, format!("{value:?}"));
    }
    let mut old = Rig::running(script::<u8>);
    old.run(1);
    assert_eq!(Rig::of(script::<i64>).after(&old).run(4), "3:1");
    let mut new = Rig::of(script::<char>);
    assert_eq!((new.take_over(&old).len(), &*new.run(4)), (1, "4:'\\u{2}'"));
}

fn bytes_of<T: Data>(value: T) -> Vec<u8> {
    let scheduler = Scheduler::builder().script("show", show::<T>).build();
    scheduler.task("show").start(show::<T>, value);
    scheduler.save().unwrap().to_bytes()
}

#[test]
fn equal_hash_maps_and_sets_give_equal_bytes_and_other_collections_keep_their_order() {
    use std::collections::{HashMap, HashSet, VecDeque};

    let nested = || {
        HashMap::<_, _>::from_iter(
            (0..40).map(|it| (it.to_string(), HashSet::<_>::from_iter(0..it))),
        )
    };
    assert_eq!(bytes_of(nested()), bytes_of(nested()));
    assert_eq!(read_as(nested()), Some(nested()));
    assert_kept([VecDeque::from([3, 1, 2])]);
    assert_kept([vec![HashSet::from([2]), HashSet::from([1])]]);
    assert_eq!(read_as(BTreeSet::from([-1, 1])), Some(vec![-1, 1]));
}

#[test]
fn all_nans_are_written_as_one() {
    assert_eq!(bytes_of(f32::from_bits(0xFFC0_0001)), bytes_of(f32::NAN));
    assert_eq!(bytes_of(-f64::NAN), bytes_of(f64::NAN));
}

#[test]
fn a_number_is_not_rounded_under_tag_untagged_or_flatten() {
    data! {
        struct Plain<T> { x: T }
        struct Wider { x: u32, gone: f64 }
        #[serde(tag = "type")]
        enum Tagged<T> { Only { x: T } }
        #[serde(untagged)]
        enum Untagged<T> { Only(T) }
        struct Flat<T> { #[serde(flatten)] inner: T }
    }
    assert_misfits! {
        Tagged::Only { x: 16_777_217 } => Tagged<f32>,
        Untagged::Only(0.1_f64) => Untagged<f32>,
        Untagged::Only(-(1_i64 << 53) - 1) => Untagged<f64>,
        Flat { inner: Plain { x: [16_777_216, 16_777_217] } } => Flat<Plain<[f32; 2]>>,
    }
    assert_eq!(
        read_as(Tagged::Only { x: 1 << 30 }),
        Some(Tagged::Only {
            x: 1_073_741_824.0_f32
        })
    );
    let inner = Wider {
        x: 70_000,
        gone: 0.1,
    };
    assert_eq!(
        read_as(Flat { inner }),
        Some(Flat {
            inner: Plain { x: 70_000.0_f32 }
        })
    );
}

#[test]
fn only_arrays_and_maps_count_towards_128_levels_and_the_rest_towards_512() {
    data! {
        struct Node { next: Option<Box<Node>> }
        enum List { End, Link(u8, Box<List>) }
        struct Hollow(Option<Box<Hollow>>);
    }
    let nodes = |count| {
        (1..count).fold(Node { next: None }, |next, _| Node {
            next: Some(next.into()),
        })
    };
    let hollow = |count| (0..count).fold(Hollow(None), |inner, _| Hollow(Some(inner.into())));
    assert_kept([nodes(128)]);
    assert_kept([(0..128).fold(List::End, |rest, _| List::Link(0, rest.into()))]);
    assert_kept([hollow(255)]);
    assert!(
        crate::panics::catch(|| bytes_of(nodes(129)))
            .message
            .contains("128 deep")
    );
    assert!(
        crate::panics::catch(|| bytes_of(hollow(256)))
            .message
            .contains("512 deep")
    );
}

#[test]
fn a_refused_type_is_found_wherever_serde_shows_it() {
    #[derive(Debug, Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Handle(u8);
    #[derive(Debug, Serialize, Deserialize)]
    struct HandleCount(u8);
    #[derive(Debug, Serialize, Deserialize)]
    enum Order {
        Rest,
        Follow { leader: Box<Handle> },
    }

    fn is_refused<A: Data>(value: A) -> bool {
        let builder = Scheduler::builder().refuse_in_scripts::<Handle>("keep a name");
        let scheduler = builder.script("show", show::<A>).build();
        let start = std::panic::AssertUnwindSafe(|| scheduler.task("show").start(show::<A>, value));
        let panic = std::panic::catch_unwind(start).err();
        panic.is_some_and(|it| it.downcast_ref::<String>().unwrap().contains("keep a name"))
    }
    let leader = Box::new(Handle(1));
    assert!(is_refused(Handle(1)) && is_refused(None::<Handle>));
    assert!(is_refused(BTreeMap::from([(Handle(1), 2)])));
    assert!(is_refused((7, vec![Order::Follow { leader }])));
    assert!(!is_refused(Order::Rest) && !is_refused(HandleCount(1)));
}

#[test]
fn a_collection_whose_name_only_ends_like_a_hash_sets_keeps_its_order() {
    #[derive(Debug, Deserialize)]
    #[serde(transparent)]
    struct LinkedHashSet(Vec<u8>);

    impl<'a> IntoIterator for &'a LinkedHashSet {
        type Item = &'a u8;
        type IntoIter = std::slice::Iter<'a, u8>;

        fn into_iter(self) -> Self::IntoIter {
            self.0.iter()
        }
    }

    impl Serialize for LinkedHashSet {
        fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self)
        }
    }
    assert_eq!(read_as(LinkedHashSet(vec![3, 1, 2])), Some(vec![3, 1, 2]));
}
