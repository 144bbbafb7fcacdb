//! Looks at a value without knowing its type.

use std::collections::BTreeMap;

use rmpv::Value;

use super::{Error, I128, U128};

/// Longer texts are cut.
const MOST_CHARACTERS: usize = 120;

/// The bytes must already have been decoded as some type, which proves that they are one value and not too deep.
fn tree(mut bytes: &[u8]) -> Value {
    rmpv::decode::read_value(&mut bytes).unwrap_or(Value::Nil)
}

/// Visits every value that is neither a list nor a map.
fn for_each_leaf(tree: &mut Value, mut visit: impl FnMut(&mut Value)) {
    let mut left = vec![tree];
    while let Some(value) = left.pop() {
        match value {
            Value::Array(items) => left.extend(items),
            Value::Map(pairs) => {
                left.extend(pairs.iter_mut().flat_map(|(key, value)| [key, value]))
            }
            leaf => visit(leaf),
        }
    }
}

/// A value as text for people, much like JSON. `()` and `None` are `nil`.
pub(in crate::save) fn show(bytes: &[u8]) -> String {
    let mut tree = tree(bytes);
    for_each_leaf(&mut tree, |leaf| {
        if let Value::Ext(kind, bytes) = leaf {
            *leaf = match (*kind, <[u8; 16]>::try_from(&bytes[..])) {
                (U128, Ok(bytes)) => u128::from_be_bytes(bytes).to_string().into(),
                (I128, Ok(bytes)) => i128::from_be_bytes(bytes).to_string().into(),
                _ => Value::Nil,
            };
        }
    });
    let mut text = tree.to_string();
    if let Some((end, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        text.replace_range(end.., "...");
    }
    text
}

/// A number, such that an integer and a float are equal if their values are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Number {
    Whole(i128),
    /// The bits of an `f64`.
    Other(u64),
}

impl Number {
    fn of_float(float: f64) -> Self {
        match float.fract() == 0.0 && float.abs() < 1e30 {
            true => Self::Whole(float as i128),
            false => Self::Other(float.to_bits()),
        }
    }

    /// What it becomes as an `f32`, and as an `f64`.
    fn rounded(self) -> [Self; 2] {
        let (single, double) = match self {
            Self::Whole(whole) => (whole as f32, whole as f64),
            Self::Other(bits) => (f64::from_bits(bits) as f32, f64::from_bits(bits)),
        };
        [single.into(), double].map(Self::of_float)
    }
}

/// Fails if a number in `before` has become the nearest float in `after`, and is not that float.
///
/// Under `tag`, `untagged` and `flatten`, serde buffers a number and may round it without the reader's knowledge. A
/// number that is simply missing from `after` is no error: it was in a field that the type no longer has.
#[cold]
pub(super) fn check_no_rounding(before: &[u8], after: &[u8]) -> Result<(), Error> {
    let mut gains = BTreeMap::<Number, i64>::new();
    for (bytes, gain) in [(before, -1), (after, 1)] {
        for_each_leaf(&mut tree(bytes), |leaf| {
            let whole = (leaf.as_i64().map(i128::from)).or(leaf.as_u64().map(i128::from));
            let number = whole
                .map(Number::Whole)
                .or(leaf.as_f64().map(Number::of_float));
            number.inspect(|&number| *gains.entry(number).or_default() += gain);
        });
    }
    let has_gained = |number| gains.get(&number).is_some_and(|&gain| gain > 0);
    let mut lost = gains.iter().filter(|&(_, &gain)| gain < 0);
    match lost.any(|(number, _)| number.rounded().into_iter().any(has_gained)) {
        true => Err(Error::new("a float does not hold it exactly")),
        false => Ok(()),
    }
}
