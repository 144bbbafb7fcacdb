//! The memory of tasks: pages of up to 64 blocks, where all blocks of a page have one layout.
//!
//! Tasks of one type therefore lie side by side, and a spawn seldom allocates. A block's *slot* combines its page's
//! index with its index in that page, so a task's id leads to the task without a lookup table.
//!
//! Invariants: a page's memory is freed only while none of its blocks is in use. A page that has memory and is not full
//! is on one list of its class: `roomy` if any block is in use, and `empty` if none is.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::ptr::NonNull;

use crate::store::set::ones;
use crate::store::spares::Spares;
use crate::store::trim::Trim;

const SLOTS_IN_PAGE: usize = 64;

/// The most bytes in a page of more than one block. Under the audit each block is an allocation of its own,
/// and is freed at once, so that a sanitizer sees any use of it after that.
const PAGE_BYTES: usize = if cfg!(cotick_audit) { 0 } else { 64 << 10 };

/// The top two bits of a slot are left free, for use as tags.
const MAX_PAGES: usize = (1 << 30) / SLOTS_IN_PAGE;

struct Page {
    /// Dangling if the page has no blocks: it has been freed, and its index waits to be used again.
    memory: NonNull<u8>,
    /// The size of a block.
    stride: usize,
    /// Bit masks of the blocks that are in use, and of all the blocks that the page has.
    used: u64,
    all: u64,
    class: u32,
    /// Its index in its class's `roomy`, if it is there.
    position: u32,
}

impl Page {
    #[inline]
    fn is_full(&self) -> bool {
        self.used == self.all
    }

    /// The block with this index, if it is in use.
    #[inline]
    fn block(&self, index: usize) -> Option<NonNull<u8>> {
        // SAFETY: only a block that the page has can be in use.
        (self.used >> index & 1 == 1).then(|| unsafe { self.memory.add(index * self.stride) })
    }
}

/// The pages for one layout.
struct Class {
    layout: Layout,
    roomy: Vec<u32>,
    empty: Spares<u32>,
    pages: u32,
}

#[derive(Default)]
pub(super) struct Arena {
    pages: Vec<Page>,
    /// The indexes of pages that have no memory.
    freed: Vec<u32>,
    classes: Vec<Class>,
    /// By size and alignment.
    class_indexes: BTreeMap<(usize, usize), usize>,
    /// The class of the last request, which the next spawn is likely to want too.
    last_class: usize,
}

impl Arena {
    /// Returns the slot and the address of a block with this layout, which is the caller's alone until it is [given
    /// back](Self::give_back). The layout's size must be a multiple of its alignment, as a type's is.
    #[inline(always)]
    pub fn take(&mut self, layout: Layout) -> (u32, NonNull<u8>) {
        let class = self.classes.get(self.last_class);
        let index = match class
            .filter(|it| it.layout == layout)
            .and_then(|it| it.roomy.last())
        {
            Some(&index) => index,
            None => self.make_room(layout),
        };
        let page = &mut self.pages[index as usize];
        let at = (NonZero::new(page.all & !page.used).expect("the page has room")).trailing_zeros();
        page.used |= 1 << at;
        let block = page.block(at as usize).expect("it was just taken");
        if page.is_full() {
            self.classes[page.class as usize].roomy.pop();
        }
        (index * SLOTS_IN_PAGE as u32 + at, block)
    }

    /// Returns a page with room for this layout, which is last in its class's `roomy`. Sets `last_class` to that class.
    #[inline(never)]
    fn make_room(&mut self, layout: Layout) -> u32 {
        assert!(layout.size() != 0 && layout.size().is_multiple_of(layout.align()));
        let key = (layout.size(), layout.align());
        self.last_class = *self.class_indexes.entry(key).or_insert_with(|| {
            self.classes.push(Class {
                layout,
                roomy: Vec::new(),
                empty: Spares::default(),
                pages: 0,
            });
            self.classes.len() - 1
        });
        let class = &mut self.classes[self.last_class];
        if let Some(&index) = class.roomy.last() {
            return index;
        }
        let index = (class.empty.take()).unwrap_or_else(|| self.add_page());
        self.pages[index as usize].position = 0;
        self.classes[self.last_class].roomy.push(index);
        index
    }

    /// Adds a page to `last_class`. A class's first pages are small, so that a small game uses little memory.
    #[cold]
    fn add_page(&mut self) -> u32 {
        assert!(self.pages.len() < MAX_PAGES, "cotick: a table is full");
        let class = &mut self.classes[self.last_class];
        let stride = class.layout.size();
        let capacity = (PAGE_BYTES / stride).clamp(1, SLOTS_IN_PAGE.min(1 << class.pages.min(6)));
        let layout = page_layout(class.layout, capacity);
        // SAFETY: the size is not zero, as `make_room` has checked.
        let memory = NonNull::new(unsafe { alloc::alloc(layout) });
        class.pages += 1;
        let page = Page {
            memory: memory.unwrap_or_else(|| alloc::handle_alloc_error(layout)),
            stride,
            used: 0,
            all: u64::MAX >> (SLOTS_IN_PAGE - capacity),
            class: self.last_class as u32,
            position: 0,
        };
        let Some(index) = self.freed.pop() else {
            self.pages.push(page);
            return self.pages.len() as u32 - 1;
        };
        self.pages[index as usize] = page;
        index
    }

    /// The block in this slot, if it is in use.
    #[inline]
    pub fn get(&self, slot: u32) -> Option<NonNull<u8>> {
        (self.pages.get(slot as usize / SLOTS_IN_PAGE)?).block(slot as usize % SLOTS_IN_PAGE)
    }

    /// The blocks that are in use, by slot.
    pub fn all(&self) -> impl Iterator<Item = NonNull<u8>> {
        (self.pages.iter())
            .flat_map(|page| ones(page.used).filter_map(|at| page.block(at as usize)))
    }

    /// # Safety
    ///
    /// The slot's block must be in use, and nothing may use it again.
    #[inline]
    pub unsafe fn give_back(&mut self, slot: u32) {
        let page = &mut self.pages[slot as usize / SLOTS_IN_PAGE];
        let was_full = page.is_full();
        page.used -= 1 << (slot as usize % SLOTS_IN_PAGE);
        if was_full || page.used == 0 {
            self.relist(slot / SLOTS_IN_PAGE as u32, was_full);
        }
    }

    /// Moves a page that has just lost a block to the list that it now belongs on.
    #[inline(never)]
    fn relist(&mut self, index: u32, was_full: bool) {
        let page = &mut self.pages[index as usize];
        let (class, position) = (&mut self.classes[page.class as usize], page.position);
        if page.used != 0 {
            page.position = class.roomy.len() as u32;
            return class.roomy.push(index);
        }
        if !was_full {
            class.roomy.swap_remove(position as usize);
            if let Some(&moved) = class.roomy.get(position as usize) {
                self.pages[moved as usize].position = position;
            }
        }
        match PAGE_BYTES {
            0 => self.free_page(index),
            _ => class.empty.put(index),
        }
    }

    /// The page must be on no list.
    fn free_page(&mut self, index: u32) {
        let page = &mut self.pages[index as usize];
        let class = &mut self.classes[page.class as usize];
        if page.used == 0 && page.all != 0 {
            let layout = page_layout(
                class.layout,
                std::mem::take(&mut page.all).count_ones() as usize,
            );
            // SAFETY: it was allocated with this layout, and none of its blocks is in use.
            unsafe { alloc::dealloc(page.memory.as_ptr(), layout) };
            class.pages -= 1;
            self.freed.push(index);
        }
    }

    /// Frees the pages that have long been empty.
    pub fn trim(&mut self, trim: &mut Trim) {
        for class in 0..self.classes.len() {
            self.classes[class].empty.age(trim);
            while let Some(index) = self.classes[class].empty.take_old(trim, 400) {
                self.free_page(index);
            }
        }
        if !self.freed.is_empty() && self.freed.len() == self.pages.len() {
            *self = Self::default();
        }
    }
}

fn page_layout(block: Layout, capacity: usize) -> Layout {
    Layout::from_size_align(block.size() * capacity, block.align())
        .expect("a page of several blocks is small")
}

impl Drop for Arena {
    /// Tasks keep their scheduler alive, so every page is empty by now. One that is not would be leaked.
    fn drop(&mut self) {
        (0..self.pages.len()).for_each(|index| self.free_page(index as u32));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::store::seeded())]

        #[test]
        fn blocks_are_aligned_and_apart_and_all_pages_go_in_the_end(
            steps in prop::collection::vec((0..4_usize, 0..90_usize, any::<bool>()), 0..40),
        ) {
            let layouts = [(8, 8), (104, 8), (256, 128), (40_000, 8)];
            let (mut arena, mut taken) = (Arena::default(), Vec::new());
            for (class, count, takes) in steps.into_iter().chain([(0, usize::MAX, false)]) {
                let layout = Layout::from_size_align(layouts[class].0, layouts[class].1).unwrap();
                for step in 0..if takes { count } else { count.min(taken.len()) } {
                    if takes {
                        let (slot, block) = arena.take(layout);
                        prop_assert!(block.addr().get().is_multiple_of(layout.align()));
                        taken.push((block, slot, layout.size()));
                    } else {
                        let (block, slot, _) = taken.swap_remove(step * 7 % taken.len());
                        prop_assert_eq!(arena.get(slot), Some(block));
                        // SAFETY: it was taken, and is not used again.
                        unsafe { arena.give_back(slot) };
                    }
                }
                arena.trim(&mut Trim::total());
                taken.sort_unstable();
                let end = |it: &(NonNull<u8>, u32, usize)| it.0.addr().get() + it.2;
                prop_assert!(taken.windows(2).all(|pair| end(&pair[0]) <= pair[1].0.addr().get()));
                prop_assert_eq!(arena.all().count(), taken.len());
            }
            prop_assert!(arena.pages.is_empty());
        }
    }
}
