//! Reads a list whose count is not to be trusted.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// `new` is given the capacity to allocate, which is small whatever the count says.
#[inline]
pub(super) fn read_list<'de, D: Deserializer<'de>, T: Deserialize<'de>, L>(
    deserializer: D,
    new: impl FnOnce(usize) -> L,
    push: impl Fn(&mut L, T),
) -> Result<L, D::Error> {
    deserializer.deserialize_seq(Items(new, push, PhantomData))
}

struct Items<N, P, T>(N, P, PhantomData<T>);

impl<'de, T: Deserialize<'de>, L, N: FnOnce(usize) -> L, P: Fn(&mut L, T)> Visitor<'de>
    for Items<N, P, T>
{
    type Value = L;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<L, A::Error> {
        let mut list = (self.0)(items.size_hint().unwrap_or(0).min(64));
        while let Some(item) = items.next_element()? {
            (self.1)(&mut list, item);
        }
        Ok(list)
    }
}
