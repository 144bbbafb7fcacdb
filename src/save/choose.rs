//! `choose` for scripts. Each behaviour is one round, and so is a wait for the next tick between two behaviours.

use std::fmt::Debug;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::Location;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::runner::{Mode, Runner, Setting};
use super::scopes::{label_of, rounds};
use super::step::{Held, Step};
use super::trail::Call;
use super::waits::Wait;
use super::{Script, each_tick, value};
use crate::core::task::family;
use crate::core::{Core, Deadline, WorldType};
use crate::flow::{Children, Choice, Continuation, interruptible};
use crate::image::{Blob, Kind};
use crate::task::Ctx;
use crate::values::Site;

impl<W: WorldType + ?Sized> Script<W> {
    /// Runs the behaviour whose key `pick` returns, and interrupts it when `pick` returns another key. It follows the
    /// rules of [`Ctx::choose`]. The key is saved, so it must implement serde's traits.
    ///
    /// Each behaviour is one round of a loop named `label`, as in [`repeat`](Self::repeat). So the journal stays short,
    /// and if a patch no longer fits the saved behaviour, only that behaviour starts again. The save remembers which
    /// children belong to the behaviour, including those from its finished stages and rounds.
    #[track_caller]
    pub fn choose<L, K, P, F, R>(
        &self,
        label: L,
        pick: P,
        run: F,
    ) -> impl Future<Output = R::Output> + use<W, L, K, P, F, R>
    where
        L: AsRef<str>,
        K: Clone + PartialEq + Debug + Serialize + DeserializeOwned + 'static,
        P: Fn(&mut W::Of<'_>, Option<&K>) -> K + Sync + 'static,
        F: AsyncFn(K) -> R + Sync,
        R: Continuation<Output: Serialize + DeserializeOwned>,
    {
        let (label, site, pick) = (label_of(label), Location::caller(), Rc::new(pick));
        let first = {
            let pick = pick.clone();
            move |_: &Core| Behaviour::picked::<W, K>(&*pick, site)
        };
        let round = async move |now: &mut Option<Behaviour>| {
            let Some(behaviour) = now else {
                let hold =
                    |runner: &Runner| Held::Deadline(Deadline::next_tick(&runner.core, None, site));
                Wait(Step::new(Call::of(Kind::Rest), site, hold)).await;
                *now = Behaviour::picked::<W, K>(&*pick, site);
                return Continue(());
            };
            *now = match behaviour.run::<W, _, _>(&pick, &run, site).await? {
                Next::Key(key) => Behaviour::of(key, site),
                Next::Pick => Behaviour::picked::<W, K>(&*pick, site),
                Next::Rest => None,
            };
            Continue(())
        };
        rounds(Kind::Choose, label, site, first, round)
    }
}

/// The checkpoint of a `choose`, which is `None` while it waits for the next tick. Saves store these fields, so they
/// must never change.
#[derive(Serialize, Deserialize)]
struct Behaviour {
    /// Encoded separately, so that a key which no longer fits its type ends only this behaviour.
    key: Blob,
    /// The task's tick count and the scheduler's when the behaviour began.
    began: (u64, u64),
}

/// What follows a behaviour.
enum Next<K> {
    Key(K),
    Pick,
    Rest,
}

impl Behaviour {
    /// A behaviour that begins now. `None` if the script is not live.
    fn of<K: Serialize + DeserializeOwned>(key: K, site: Site) -> Option<Self> {
        let runner = Some(Runner::current()).filter(|runner| runner.is_live())?;
        Some(Self {
            began: (
                runner.core.running().now_and_dt().0.ticks,
                runner.core.ticks(),
            ),
            key: runner.keep(key, site)?.0,
        })
    }

    fn picked<W: WorldType + ?Sized, K: Serialize + DeserializeOwned>(
        pick: &impl Fn(&mut W::Of<'_>, Option<&K>) -> K,
        site: Site,
    ) -> Option<Self> {
        let runner = Some(Runner::current()).filter(|runner| runner.is_live())?;
        Self::of(
            runner.closure(|cx: &Ctx<W>| cx.with(|world| pick(world, None))),
            site,
        )
    }

    async fn run<W, K, R>(
        &self,
        pick: &Rc<impl Fn(&mut W::Of<'_>, Option<&K>) -> K + 'static>,
        run: &impl AsyncFn(K) -> R,
        site: Site,
    ) -> ControlFlow<R::Output, Next<K>>
    where
        W: WorldType + ?Sized,
        K: Clone + PartialEq + Debug + Serialize + DeserializeOwned + 'static,
        R: Continuation,
    {
        let runner = Runner::current();
        let children = SavedChildren(&runner, runner.scope.get());
        let Ok(key) = value::decode::<K>(&self.key) else {
            // In a replay, ending the round here is a misfit. The load restarts the round, which then gets here live.
            children.cancel();
            return Continue(Next::Pick);
        };
        let (choice, pick, now) = (Choice::new(site), pick.clone(), key.clone());
        choice.show(Some((key.clone(), self.began.0)));
        let check =
            move |world: &mut W::Of<'_>, _| Some(pick(world, Some(&now))).filter(|new| *new != now);
        let change = each_tick::start::<W, _, _>(Kind::Pick, site, check, Some(choice));
        match interruptible(children, change, || run(key))
            .await
            .map(R::flow)
        {
            Ok(Break(value)) => Break(value),
            Ok(Continue(())) if runner.core.ticks() == self.began.1 => Continue(Next::Rest),
            Ok(Continue(())) => Continue(Next::Pick),
            Err(key) => Continue(Next::Key(key)),
        }
    }
}

/// The children of a behaviour. They are listed in the notes of the scope with this id.
struct SavedChildren<'a>(&'a Runner, u32);

impl Children for SavedChildren<'_> {
    fn core(&self) -> &Core {
        &self.0.core
    }

    fn add_from(&self, first: u64) {
        if self.0.is_live() {
            for child in family::children_from(&self.core().running(), first) {
                self.0.state().journal.notes(self.1).children.add(&child);
            }
        }
    }

    fn cancel(&self) {
        if self.0.is_live() && self.0.state().journal.scopes[self.1].notes.is_some() {
            let children = std::mem::take(&mut self.0.state().journal.notes(self.1).children);
            let _mode = Setting::new(&self.0.mode, Mode::InClosure);
            children.cancel_all(self.core());
        }
    }
}
