//! Which ops may stand where, and how likely each is.

use super::Topic::*;
use super::{Author, Choice, DEPTH, Shape, act, call, node};
use crate::program::{
    Act, Block, CHANNELS, CLOCKS, Call, Drive, HandleCall, Length, NewAct, Node, Op, Recipe,
    ScriptAct, SyncAct, SyncCall, TaskAct, Verb, Verdict, Who,
};

fn drive(drive: Drive) -> Vec<Node> {
    vec![drive.into()]
}

fn around(act: Act, blocks: impl Into<Vec<Block>>) -> Vec<Node> {
    node(Op::Act(act), blocks)
}

fn new(act: NewAct, blocks: impl Into<Vec<Block>>) -> Vec<Node> {
    around(Act::Script(ScriptAct::New(act)), blocks)
}

fn task(act: TaskAct, blocks: impl Into<Vec<Block>>) -> Vec<Node> {
    around(Act::Task(act), blocks)
}

fn sync(act: SyncAct) -> Vec<Node> {
    task(TaskAct::Sync(act), [])
}

#[rustfmt::skip]
const HOST: &[Choice] = &[
    (Basics, 60, |a| drive(Drive::Tick(a.ticks(), None))),
    (Basics, 70, |a| a.call()),
    (Basics, 4, |_| call(Call::Inspect)),
    (Time, 40, |a| drive(Drive::Tick(a.ticks(), Some(a.dt())))),
    (Flushes, 25, |_| drive(Drive::Flush)),
    (Resets, 1, |a| [drive(Drive::Clear), a.spawn(), a.spawn()].concat()),
    (Resets, 1, |a| [drive(Drive::Shutdown), a.spawn(), a.spawn()].concat()),
];

const SAVEABLE_HOST: &[Choice] = &[(Patches, 8, |_| drive(Drive::Patch))];

#[rustfmt::skip]
const UNSAVEABLE_HOST: &[Choice] = &[
    (Budgets, 5, |a| drive(Drive::SetBudget(a.budget()))),
    (Scripts, 3, |_| drive(Drive::Save)),
    (Scripts, 1, |a| [drive(Drive::Load(a.below(3))), a.spawn()].concat()),
    (Misuse, 10, |a| node(Op::Call(Call::OtherScheduler), [a.nested(3, Author::host_call)])),
    (Misuse, 1, |a| drive(a.pick(&[Drive::Flush, Drive::Flush, Drive::Clear, Drive::DropScheduler, Drive::RunUntil]))),
];

#[rustfmt::skip]
const CALLS: &[Choice] = &[
    (Basics, 4, |a| call(Call::Read(a.aim()))),
    (Basics, 14, |a| a.spawn()),
    (Basics, 2, |_| call(Call::Inspect)),
    (Cancel, 6, |a| a.control(Verb::Cancel)),
    (Pause, 4, |a| a.control(Verb::Pause)),
    (Pause, 10, |a| a.control(Verb::Unpause)),
    (Pause, 6, |a| a.on_and_off(Verb::Pause, Verb::Unpause)),
    (Speed, 10, |a| { let speed = a.speed(); a.control(Verb::Speed(speed)) }),
    (Effects, 8, |a| call(Call::Lasting(a.effect(), a.length(), a.below(CLOCKS)))),
    (Skip, 6, |a| a.control(Verb::Skip(true))),
    (Skip, 1, |a| a.control(Verb::Skip(false))),
    (Skip, 1, |a| a.on_and_off(Verb::Skip(true), Verb::Skip(false))),
    (Clocks, 2, |a| a.replace_clock()),
    (Scripts, 4, |a| call(Call::Notify(a.below(2).into(), a.route()))),
];

#[rustfmt::skip]
const UNSAVEABLE_CALLS: &[Choice] = &[
    (Cancel, 2, |a| { let verb = a.pick(&[Verb::DropGuard, Verb::DropGuard, Verb::DismissGuard]); a.control(verb) }),
    (Effects, 4, |a| call(Call::BeginEffect(a.effect()))),
    (Effects, 6, |a| call(Call::EndEffect(a.below(3)))),
    (Handles, 6, |a| call(Call::Handle(a.pick(&[HandleCall::TryTake, HandleCall::Cancel, HandleCall::Drop]), a.who()))),
    (Wakers, 8, |_| call(Call::WakeParked)),
    (Sync, 10, |a| call(Call::Sync(a.pick(&[SyncCall::Emit, SyncCall::SetWatch])))),
    (Sync, 4, |a| call(Call::Sync(a.pick(&[SyncCall::GetWatch, SyncCall::TryAcquire, SyncCall::RenewSignal])))),
    (Sync, 5, |a| call(Call::Sync(SyncCall::TrySend(a.below(CHANNELS))))),
    (Sync, 3, |a| call(Call::Sync(SyncCall::TryRecv(a.below(CHANNELS))))),
    (Sync, 1, |a| call(Call::Sync(a.pick(&[SyncCall::DropSender, SyncCall::DropReceiver])(a.below(CHANNELS))))),
    (Sync, 4, |a| call(Call::Sync(SyncCall::Reply(!a.one_in(4))))),
    (Shelf, 3, |_| call(Call::DropShelved)),
    (Budgets, 3, |a| call(Call::Work(a.work()))),
    (Watching, 2, |a| call(Call::Profiling(a.one_in(2)))),
    (Watching, 1, |a| call(Call::Timeline(a.pick(&[0, 12])))),
    (Traps, 10, |a| node(Op::Call(Call::Trap(a.trap())), [a.calls()])),
    (Traps, 1, |a| call(Call::Coroutine(a.below(6)))),
    (Misuse, 2, |a| node(Op::Call(Call::With), [a.calls()])),
    (Misuse, 3, |a| node(Op::Call(Call::Begin(a.waking())), [a.body(false).1])),
    (Misuse, 3, |a| call(Call::PollShelved(a.waking()))),
    (Misuse, 1, |_| call(Call::ForgetShelved)),
    (Misuse, 4, |a| node(Op::Call(Call::OtherScheduler), [a.nested(2, Author::host_call)])),
];

#[rustfmt::skip]
const ACTS: &[Choice] = &[
    (Basics, 30, |a| act(Act::Wait(a.length()))),
    (Basics, 30, |a| a.call()),
    (Basics, 4, |a| around(Act::Repeat(a.label(), 1 + a.below(4), None), [a.acts()])),
    (Basics, 3, |a| around(Act::Sometimes((2 + a.below(5)).into()), [a.acts()])),
    (Basics, 3, |a| around(Act::WaitLater(a.length()), [a.acts()])),
    (Tweens, 7, |a| act(Act::Tween { length: a.length(), from_now: a.one_in(2) })),
    (Tweens, 6, |a| act(a.pick(&[Act::Until, Act::UntilSome])((1 + a.below(5)).into()))),
    (Family, 3, |a| act(Act::Ended(a.who()))),
    (Rhythms, 8, |a| a.rhythm()),
    (Branches, 6, |a| around(Act::Timeout(a.length()), [a.acts()])),
    (Branches, 10, |a| around(a.pick(&[Act::Race, Act::Join]), [a.acts(), a.acts()])),
    (Branches, 6, |a| around(a.pick(&[Act::RaceAll, Act::FirstOf, Act::JoinAll]), a.branches())),
    (Branches, 3, |a| around(Act::WaitTwice(a.length()), [a.acts()])),
    (Effects, 5, |a| around(Act::Hold(a.effect()), [a.acts()])),
    (Priorities, 4, |a| act(Act::SetPriority(a.priority()))),
    (Watching, 1, |a| act(Act::SetProgress(a.below(9)))),
    (Failures, 3, |_| act(Act::Fail)),
    (Failures, 2, |_| call(Call::Panic)),
];

#[rustfmt::skip]
const TASK_ACTS: &[Choice] = &[
    (Basics, 3, |a| node(Op::Call(Call::With), [a.calls()])),
    (EachTick, 14, |a| a.each_tick()),
    (Skip, 1, |_| task(TaskAct::Skipped, [])),
    (Skip, 2, |a| around(Act::Race, [a.acts(), task(TaskAct::Skipped, []).into()])),
    (Slices, 7, |a| task(a.pick(&[TaskAct::Slice, TaskAct::ForEach])(a.limit(1), a.below(20)), [])),
    (Wakers, 4, |a| task(TaskAct::Select, a.branches())),
    (Wakers, 2, |a| task(TaskAct::Unordered(1 + a.below(4)), a.branches())),
    (Wakers, 3, |a| task(TaskAct::PollEachTick, [a.acts()])),
    (Wakers, 3, |a| task(TaskAct::Abandon(a.waking()), [a.acts()])),
    (Wakers, 8, |a| task(a.pick(&[TaskAct::Yield, TaskAct::Park]), [])),
    (Shelf, 5, |a| task(TaskAct::Shelve(a.waking()), [a.acts()])),
    // This hands over a wait that has never been polled.
    (Shelf, 2, |a| task(TaskAct::Shelve(a.waking()), [around(Act::WaitLater(a.length()), [task(TaskAct::Stall, []).into()]).into()])),
    (Shelf, 9, |_| task(TaskAct::TakeShelved, [])),
    (Sync, 8, |a| sync(a.pick(&[SyncAct::Send, SyncAct::Recv])(a.below(CHANNELS)))),
    (Sync, 5, |a| sync(a.pick(&[SyncAct::Once, SyncAct::Callback]))),
    (Sync, 1, |a| sync(SyncAct::Subscribe(1 + a.below(3)))),
    (Sync, 3, |a| sync(SyncAct::Watch((2 + a.below(3)).into()))),
    (Sync, 4, |a| task(TaskAct::Sync(SyncAct::Acquire), [a.acts()])),
    (Handles, 3, |a| task(TaskAct::Await(a.who()), [])),
    (Handles, 3, |a| [a.spawn(), task(TaskAct::Await(Who::Newest(0)), [])].concat()),
    (Cleanup, 8, |a| around(Act::Defer { is_dismissed: a.one_in(8) }, [a.acts(), a.calls()])),
    (Cleanup, 7, |a| task(TaskAct::OnDrop, [a.acts(), a.calls()])),
    (Cleanup, 2, |a| task(TaskAct::Guard(a.aim()), [a.acts()])),
    (Failures, 3, |a| task(TaskAct::Retry(a.delays()), [a.failing_acts()])),
];

#[rustfmt::skip]
const SCRIPT_ACTS: &[Choice] = &[
    (Basics, 10, |a| around(Act::Stage(a.label()), [a.acts()])),
    (Basics, 2, |_| act(Act::Get)),
    (Basics, 6, |a| around(Act::Defer { is_dismissed: a.one_in(4) }, [a.acts()])),
    (Scripts, 7, |a| act(Act::Script(a.pick(&[ScriptAct::When, ScriptAct::Notify])(a.below(2).into())))),
    (Scripts, 4, |a| around(Act::Script(ScriptAct::Restarting(a.delays())), [a.failing_acts()])),
    (Patches, 12, |a| a.edit()),
    (NewInScripts, 6, |a| new(NewAct::EachTick((1 + a.below(5)).into()), [a.maybe(Basics, 3, Author::calls).unwrap_or_default(), a.acts()])),
    (NewInScripts, 6, |a| new(NewAct::Acquire(a.below(2).into(), a.pick(&[1, 1, 2, 0])), [a.acts()])),
    (NewInScripts, 2, |a| around(Act::Race, [a.acts(), new(NewAct::Skipped, []).into()])),
    (NewInScripts, 6, |a| new(NewAct::Choose(a.label(), (1 + a.below(5)).into()), [a.acts(), a.acts()])),
    (NewInScripts, 3, |a| new(NewAct::Patched(a.label(), a.version()), [a.acts(), a.acts()])),
];

impl Author<'_> {
    pub fn host_call(&mut self) -> Vec<Node> {
        match self.shape {
            Shape::Saveable => self.choose(&[HOST, SAVEABLE_HOST]),
            _ => self.choose(&[HOST, UNSAVEABLE_HOST]),
        }
    }

    fn call(&mut self) -> Vec<Node> {
        match self.shape {
            Shape::Saveable => self.choose(&[CALLS]),
            _ => self.choose(&[CALLS, UNSAVEABLE_CALLS]),
        }
    }

    fn act(&mut self) -> Vec<Node> {
        self.choose(&[
            ACTS,
            if self.is_in_script {
                SCRIPT_ACTS
            } else {
                TASK_ACTS
            },
        ])
    }

    /// A block for a destructor, an undo or a trap.
    fn calls(&mut self) -> Block {
        let count = self.pick(&[1, 0, 1, 2]);
        let panic = self.maybe(Failures, 5, |_| call(Call::Panic));
        [
            &self.nested(count, Self::call),
            &panic.unwrap_or_default()[..],
        ]
        .concat()
        .into()
    }

    fn acts(&mut self) -> Block {
        if self.depth == DEPTH {
            return act(Act::Wait(self.length())).into();
        }
        let count = 1 + self.below(DEPTH - self.depth);
        self.nested(count, Self::act)
    }

    fn failing_acts(&mut self) -> Block {
        let failure = if self.one_in(3) {
            call(Call::Panic)
        } else {
            act(Act::Fail)
        };
        let failure = around(Act::Sometimes((1 + self.below(3)).into()), [failure.into()]);
        [&self.acts(), &failure[..]].concat().into()
    }

    fn branches(&mut self) -> Vec<Block> {
        (0..self.pick(&[2, 0, 1, 2, 3, 3, 4]))
            .map(|_| self.acts())
            .collect()
    }

    fn forever(&mut self, wait: Length, round: Block) -> Vec<Node> {
        around(Act::Repeat(self.label(), u32::MAX, Some(wait)), [round])
    }

    /// How to spawn a task or a script, and its body.
    fn body(&mut self, is_script: bool) -> (Recipe, Block) {
        let outer = std::mem::replace(&mut self.is_in_script, is_script);
        let (recipe, mut body) = (self.recipe(), self.acts().to_vec());
        if self.depth == 0 && !self.one_in(3) || self.one_in(8) {
            if self.one_in(2) {
                body.clear();
            }
            let (wait, round) = (self.length(), self.acts());
            body.extend(self.forever(wait, round));
        }
        self.is_in_script = outer;
        (recipe, body.into())
    }

    fn launch(&mut self, is_script: bool, recipe: Recipe, body: Block) -> Vec<Node> {
        let call = if is_script {
            Call::Start(self.label(), recipe)
        } else {
            Call::Spawn(recipe)
        };
        node(Op::Call(call), [body])
    }

    pub fn spawn(&mut self) -> Vec<Node> {
        let is_script = self.shape == Shape::Saveable || self.chance(Scripts, 2);
        let (recipe, body) = self.body(is_script);
        self.launch(is_script, recipe, body)
    }

    /// Enough tasks for the timers' rings, for sorting, and for several pages.
    pub fn crowd(&mut self) -> Vec<Node> {
        let recipe = Recipe {
            copies: self.pick(&[70, 15, 40, 127, 128, 200, 270]),
            ..self.recipe()
        };
        let mut round = Vec::new();
        for _ in 0..self.below(4) {
            round.extend(around(
                Act::Sometimes(self.pick(&[3, 2, 17, 61, 211])),
                [self.acts()],
            ));
        }
        let wait = self
            .maybe(Basics, 2, Self::length)
            .unwrap_or(Length::Ticks(1));
        let body = self.forever(wait, round.into());
        self.launch(false, recipe, body.into())
    }

    fn control(&mut self, verb: Verb) -> Vec<Node> {
        call(Call::Control(verb, self.aim(), self.route()))
    }

    /// Turns something on for a target, and off again: at once, or from a task that waits first.
    fn on_and_off(&mut self, on: Verb, off: Verb) -> Vec<Node> {
        let aim = self.aim();
        let [on, off] = [on, off].map(|verb| call(Call::Control(verb, aim, self.route())));
        if self.one_in(4) {
            return [on, off].concat();
        }
        let recipe = Recipe {
            clock: self.maybe(Clocks, 1, |a| a.below(CLOCKS)),
            ..Recipe::default()
        };
        let body = [act(Act::Wait(self.length())), off].concat();
        [
            on,
            self.launch(self.shape == Shape::Saveable, recipe, body.into()),
        ]
        .concat()
    }

    pub fn add_clock(&mut self, slot: u32) -> Vec<Node> {
        call(Call::AddClock(
            slot,
            self.maybe(Basics, 2, |a| a.below(CLOCKS)),
        ))
    }

    fn replace_clock(&mut self) -> Vec<Node> {
        let slot = self.below(CLOCKS);
        let mut nodes = call(Call::RemoveClock(slot));
        if slot != 0 && !self.one_in(4) {
            nodes.extend([self.add_clock(slot), self.spawn()].concat());
        }
        nodes
    }

    fn rhythm(&mut self) -> Vec<Node> {
        let rhythm = Act::Rhythm {
            period: self.length(),
            is_staggered: self.one_in(2),
            beats: self.pick(&[2, 1, 4, 12]),
            then: self.maybe(Basics, 3, Self::length),
        };
        around(
            rhythm,
            [self.maybe(Basics, 2, Self::acts).unwrap_or_default()],
        )
    }

    fn each_tick(&mut self) -> Vec<Node> {
        use Verdict::{Bool, Unit, Wide};
        let each_tick = TaskAct::EachTick(
            self.pick(&[2, 1, 4, 9]),
            self.pick(&[Bool, Bool, Bool, Wide, Wide, Unit]),
        );
        let blocks = [
            self.maybe(Basics, 2, Self::calls),
            self.maybe(Basics, 3, Self::acts),
        ];
        task(each_tick, blocks.map(Option::unwrap_or_default))
    }

    /// What a patch might do to a script. It moves no stage into or out of another.
    fn edit(&mut self) -> Vec<Node> {
        let [first, second] = [(); 2].map(|()| self.nested(1, Self::act));
        let versions: [Block; 2] = match self.below(4) {
            0 => [Block::default(), first],
            1 => [first, Block::default()],
            2 => [first, second],
            _ => [
                [&*first, &second].concat().into(),
                [&*second, &first].concat().into(),
            ],
        };
        around(Act::Edited(self.version()), versions)
    }
}
