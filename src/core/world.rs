//! Lends the world that was passed to a tick to the tasks that run in it.
//!
//! A future cannot hold the `&mut` across an `.await`, so the scheduler keeps a pointer to the world during the pass.
//! The world is *at hand* while that pointer is set and not lent out. Three facts make the dereference sound, and this
//! file alone upholds them:
//!
//! 1. The pointer is valid unless the state is `Absent`, which `offer` sets before the borrow ends.
//! 2. At most one `&mut` made from it is alive: the state is not `AtHand` while one is.
//! 3. It has the type that the borrower expects: a [`Typed<W>`] exists only for a core made for `W`.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::rc::Rc;

use super::{Config, Core, deferred};
use crate::hint::cold_path;

/// A type that can be the `W` of a [`Scheduler<W>`](crate::Scheduler): any sized `'static` type, or a [`Borrowed`]. You
/// need this trait only in code that is generic over both kinds.
pub trait WorldType: Sealed + 'static {
    /// The type that tasks get a `&mut` to: `Self`, or [`Lend::Of`] for a [`Borrowed`] world.
    type Of<'a>: ?Sized;
}

pub trait Sealed {}

impl<T> Sealed for T {}

impl<T: 'static> WorldType for T {
    type Of<'a> = T;
}

/// Lets you use a struct of borrows, or a `dyn` trait, as the world. Implement it for your type, and name the world
/// [`Borrowed<YourType>`](Borrowed).
///
/// ```
/// use cotick::{Borrowed, Lend, Scheduler};
///
/// struct Frame<'a> {
///     score: &'a mut u32,
/// }
///
/// impl Lend for Frame<'static> {
///     type Of<'a> = Frame<'a>;
/// }
///
/// let mut scheduler = Scheduler::<Borrowed<Frame<'static>>>::new();
/// scheduler.spawn(async |cx| cx.with(|frame| *frame.score += 10));
///
/// let mut score = 0;
/// scheduler.tick_with(&mut Frame { score: &mut score });
/// assert_eq!(score, 10);
/// ```
///
/// For a trait, write `impl Lend for dyn Engine { type Of<'a> = dyn Engine + 'a; }`.
///
/// The world's own borrows cannot leave `with`:
///
/// ```compile_fail
/// # use cotick::{Borrowed, Ctx, Lend};
/// # struct Frame<'a> { name: &'a str }
/// # impl Lend for Frame<'static> { type Of<'a> = Frame<'a>; }
/// fn steal(cx: Ctx<Borrowed<Frame<'static>>>) -> &'static str {
///     cx.with(|frame| frame.name)
/// }
/// ```
///
/// A task cannot store a shorter borrow in the world:
///
/// ```compile_fail
/// # use cotick::{Borrowed, Ctx, Lend};
/// # struct Frame<'a> { name: &'a str }
/// # impl Lend for Frame<'static> { type Of<'a> = Frame<'a>; }
/// fn plant(cx: Ctx<Borrowed<Frame<'static>>>, name: String) {
///     cx.with(|frame| frame.name = &name);
/// }
/// ```
///
/// Two worlds of the same type cannot exchange borrows, since either may end before the other:
///
/// ```compile_fail,E0521
/// # use cotick::{Borrowed, Ctx, Lend};
/// # struct Frame<'a> { name: &'a str }
/// # impl Lend for Frame<'static> { type Of<'a> = Frame<'a>; }
/// fn trade(outer: Ctx<Borrowed<Frame<'static>>>, inner: Ctx<Borrowed<Frame<'static>>>) {
///     outer.with(|old| inner.with(|new| old.name = new.name));
/// }
/// ```
pub trait Lend: 'static {
    /// The world, borrowing for `'a`.
    type Of<'a>: ?Sized;
}

/// The `W` of a scheduler whose world implements [`Lend`]. You use it only as a type parameter, and never make one.
// It is unsized, so that its impls do not overlap with the blanket impls for sized types.
#[derive(Debug)]
pub struct Borrowed<L: ?Sized>(PhantomData<L>, #[allow(dead_code)] [()]);

impl<L: Lend + ?Sized> Sealed for Borrowed<L> {}

impl<L: Lend + ?Sized> WorldType for Borrowed<L> {
    type Of<'a> = L::Of<'a>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Loan {
    AtHand,
    Lent,
    /// Lent, and work was deferred meanwhile. That work runs when the loan ends.
    LentWithWork,
    Absent,
}

pub(super) struct Lender {
    /// Room for a `*mut W::Of<'_>`, which may be wide.
    world: UnsafeCell<MaybeUninit<[*mut (); 2]>>,
    state: Cell<Loan>,
    world_type: TypeId,
}

impl Lender {
    pub fn new(world_type: TypeId) -> Self {
        Self {
            world: UnsafeCell::new(MaybeUninit::uninit()),
            state: Cell::new(Loan::Absent),
            world_type,
        }
    }

    #[inline(always)]
    pub fn is_at_hand(&self) -> bool {
        matches!(self.state.get(), Loan::AtHand)
    }

    #[inline]
    pub fn is_lent(&self) -> bool {
        matches!(self.state.get(), Loan::Lent | Loan::LentWithWork)
    }

    /// Whether deferred work may run now. If not, this arranges for it to run when the loan ends.
    #[inline]
    pub fn allows_deferred(&self) -> bool {
        if self.is_lent() {
            self.state.set(Loan::LentWithWork);
        }
        !self.is_lent()
    }
}

/// Runs its closure when dropped, by a panic too.
struct OnExit<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnExit<F> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0();
    }
}

/// A core, and the proof that its world is a `W`.
///
/// Even `'static` types have subtypes, so a proof for one type must not convert to a proof for another:
///
/// ```compile_fail,E0308
/// fn narrow(cx: cotick::Ctx<fn(&str)>) -> cotick::Ctx<fn(&'static str)> {
///     cx
/// }
/// ```
pub(crate) struct Typed<W: ?Sized> {
    core: Rc<Core>,
    /// Invariant, so that no subtype of `W` can stand in for it.
    world: PhantomData<fn(*mut W)>,
}

impl<W: ?Sized> Clone for Typed<W> {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            core: self.core.clone(),
            world: PhantomData,
        }
    }
}

impl<W: ?Sized> Typed<W> {
    #[inline]
    pub fn core(&self) -> &Rc<Core> {
        &self.core
    }
}

impl<W: WorldType + ?Sized> Typed<W> {
    pub fn new(config: Config) -> Self {
        Self::recover(Core::new(config, TypeId::of::<W>()))
    }

    pub fn recover(core: Rc<Core>) -> Self {
        assert_eq!(core.lender.world_type, TypeId::of::<W>());
        Self {
            core,
            world: PhantomData,
        }
    }

    /// Makes the world available while `pass` runs.
    #[inline]
    pub fn offer<R>(&self, world: &mut W::Of<'_>, pass: impl FnOnce() -> R) -> R {
        let lender = &self.core.lender;
        assert_eq!(
            lender.state.get(),
            Loan::Absent,
            "a pass began inside another"
        );
        let _withdraw = OnExit(|| lender.state.set(Loan::Absent));
        const { assert!(size_of::<*mut W::Of<'static>>() <= size_of::<[*mut (); 2]>()) };
        // SAFETY: the pointer fits, is aligned like any other, and nothing borrows the cell.
        unsafe { lender.world.get().cast::<*mut W::Of<'_>>().write(world) };
        lender.state.set(Loan::AtHand);
        pass()
    }

    /// Lends the world to `borrower` if it is at hand, and then runs the work that was deferred meanwhile.
    #[inline(always)]
    pub fn try_with<R>(&self, borrower: impl FnOnce(&mut W::Of<'_>) -> R) -> Option<R> {
        self.lend(borrower, |core| {
            cold_path();
            deferred::run(core);
        })
    }

    /// Lends the world to an undo or to `each_tick` closures, if it is at hand. The caller must run the deferred work.
    pub fn lend_to_scheduler(&self, borrower: impl FnOnce(&mut W::Of<'_>)) {
        self.lend(borrower, |_| {});
    }

    #[inline(always)]
    fn lend<R>(
        &self,
        borrower: impl FnOnce(&mut W::Of<'_>) -> R,
        do_work: impl Fn(&Core),
    ) -> Option<R> {
        let core = &*self.core;
        let lender = &core.lender;
        if !lender.is_at_hand() {
            return None;
        }
        lender.state.set(Loan::Lent);
        let _give_back = OnExit(|| {
            if lender.state.get() as u8 != Loan::LentWithWork as u8 {
                return lender.state.set(Loan::AtHand);
            }
            lender.state.set(Loan::AtHand);
            do_work(core);
        });
        // SAFETY: the pointer is valid, unshared and of this type, by the module's three facts. The
        // lifetimes are not the ones that `offer` had, but `borrower` must accept any: so it can
        // neither return a borrow of the world, nor put one of its own into it.
        let world = unsafe { &mut **lender.world.get().cast::<*mut W::Of<'_>>() };
        Some(borrower(world))
    }
}

impl<W: ?Sized> Typed<W> {
    #[cold]
    #[track_caller]
    pub fn world_is_not_at_hand(&self) -> ! {
        if self.core.lender.is_lent() {
            panic!(
                "cotick: nested `with`: the world is already lent to an enclosing closure; use that borrow"
            )
        }
        panic!(
            "cotick: `with` was called outside a tick, where there is no world; use `try_with` or `defer`"
        )
    }
}
