//! A hash map with `u64` keys that survives hot reloading.
//!
//! An ordinary hash map points at two statics: its seed and, while it is empty, a shared blank table.
//! Those vanish with the dynamic library that made the map. So this one has no seed, and has either no
//! table or an allocated one.

use hashbrown::HashTable;

use super::trim::{Demand, Trim};

pub(crate) struct Map<V> {
    table: Option<HashTable<(u64, V)>>,
    demand: Demand,
}

impl<V> Default for Map<V> {
    fn default() -> Self {
        Self {
            table: None,
            demand: Demand::default(),
        }
    }
}

impl<V> Map<V> {
    #[inline]
    pub fn len(&self) -> usize {
        self.table.as_ref().map_or(0, HashTable::len)
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<&V> {
        let entry = self.table.as_ref()?.find(hash(key), |it| it.0 == key)?;
        Some(&entry.1)
    }

    #[inline]
    pub fn get_mut(&mut self, key: u64) -> Option<&mut V> {
        let entry = (self.table.as_mut()?).find_mut(hash(key), |it| it.0 == key)?;
        Some(&mut entry.1)
    }

    /// The key's value. If there is none, this inserts the result of `make`.
    #[inline]
    pub fn get_or(&mut self, key: u64, make: impl FnOnce() -> V) -> &mut V {
        let table = (self.table).get_or_insert_with(|| HashTable::with_capacity(1));
        self.demand.note(table.len() + 1);
        let entry = table.entry(hash(key), |it| it.0 == key, |it| hash(it.0));
        &mut entry.or_insert_with(|| (key, make())).into_mut().1
    }

    #[inline]
    pub fn remove(&mut self, key: u64) -> Option<V> {
        let entry = (self.table.as_mut()?).find_entry(hash(key), |it| it.0 == key);
        Some(entry.ok()?.remove().0.1)
    }

    #[cfg(feature = "save")]
    pub fn retain(&mut self, keeps: impl Fn(u64) -> bool) {
        (self.table.iter_mut()).for_each(|table| table.retain(|entry| keeps(entry.0)));
    }

    /// The entries, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = &(u64, V)> {
        self.table.iter().flatten()
    }

    #[inline]
    pub fn trim(&mut self, trim: &Trim) {
        // `capacity` leaves out the places of removed entries, and so can be small for a large table.
        if let Some(table) = &mut self.table
            && let Some(limit) = (self.demand).limit(trim, table.len(), table.num_buckets() / 2)
        {
            table.shrink_to(limit.max(1), |it| hash(it.0));
        }
    }
}

#[inline]
fn hash(key: u64) -> u64 {
    let product = u128::from(key ^ 0x2545_F491_4F6C_DD1D) * 0x9E37_79B9_7F4A_7C15;
    product as u64 ^ (product >> 64) as u64
}

#[test]
fn a_map_that_was_large_shrinks_and_keeps_its_entries() {
    let mut map = Map::default();
    (0..10_000).for_each(|key| _ = map.get_or(key, || key + 1));
    (1..10_000).for_each(|key| assert_eq!(map.remove(key), Some(key + 1)));
    map.trim(&Trim::total());
    assert_eq!(Vec::from_iter(map.iter()), [&(0, 1)]);
    assert!(map.table.unwrap().num_buckets() <= 8);
}
