//! Random scripts with random edits, saved at a random tick.
//!
//! What is right after a marked edit is what a game would do that is never saved, and whose code takes the new
//! branch of each edit that it comes to after that tick.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow::{Break, Continue};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use cotick::{Backoff, join, race};
use proptest::prelude::*;

use crate::rig::*;
use crate::seeded::check;

type Block = Vec<Node>;

#[derive(Clone, Debug)]
enum Node {
    Say,
    Wait(u32),
    Get,
    Tween(u32),
    EachTick(u64),
    Notify(u64),
    When(u64),
    Stage(Block),
    Repeat(u32, Block),
    Restarting(Block),
    Choose(Block, Block),
    Race(Block, Block),
    Join(Block, Block),
    Defer(Block),
    Acquire(Block),
    /// The old code, the new code, and what follows either.
    Edit(Block, Block, Block),
    /// A further part of the edit whose third block it is in: the old code and the new.
    Again(Block, Block),
}

fn blocks() -> impl Strategy<Value = Block> {
    let leaf = prop_oneof![
        3 => Just(Node::Say),
        4 => (1..4_u32).prop_map(Node::Wait),
        1 => Just(Node::Get),
        1 => (1..4_u32).prop_map(Node::Tween),
        1 => (1..4_u64).prop_map(Node::EachTick),
        1 => (0..2_u64).prop_map(Node::Notify),
        1 => (0..2_u64).prop_map(Node::When),
    ];
    let node = leaf.prop_recursive(4, 40, 3, |node| {
        let block = |most| prop::collection::vec(node.clone(), 0..most);
        prop_oneof![
            3 => block(4).prop_map(Node::Stage),
            3 => (1..4_u32, block(4)).prop_map(|(rounds, block)| Node::Repeat(rounds, block)),
            1 => block(3).prop_map(Node::Restarting),
            1 => (block(3), block(3)).prop_map(|(a, b)| Node::Choose(a, b)),
            2 => (block(3), block(3)).prop_map(|(a, b)| Node::Race(a, b)),
            2 => (block(3), block(3)).prop_map(|(a, b)| Node::Join(a, b)),
            1 => block(3).prop_map(Node::Defer),
            1 => block(3).prop_map(Node::Acquire),
            6 => (block(3), block(3), block(4)).prop_map(|(old, new, then)| Node::Edit(old, new, then)),
            3 => (block(3), block(3)).prop_map(|(old, new)| Node::Again(old, new)),
        ]
    });
    prop::collection::vec(node, 1..6)
}

#[derive(Clone, Copy)]
enum Build {
    Old,
    Marked,
    Unmarked,
    /// It takes the new code from the tick after this one.
    Swapped(u64),
}

thread_local! {
    static PROGRAM: RefCell<Arc<Block>> = RefCell::default();
    static BUILD: Cell<Build> = const { Cell::new(Build::Old) };
    /// The edits that open rounds have passed.
    static PASSED: RefCell<Vec<Arc<AtomicU32>>> = RefCell::default();
}

/// Where a block is.
#[derive(Clone)]
struct Place {
    path: String,
    /// The label of the edit around it, and which way that went.
    edit: Option<(String, bool)>,
    /// How many edits its round has passed.
    passed: Arc<AtomicU32>,
}

impl Place {
    fn at(&self, part: impl std::fmt::Display) -> Self {
        let path = format!("{}/{part}", self.path);
        Self {
            path,
            ..self.clone()
        }
    }

    fn in_new_round(&self) -> Self {
        let passed = Arc::<AtomicU32>::default();
        PASSED.with_borrow_mut(|all| all.push(passed.clone()));
        Self {
            passed,
            ..self.clone()
        }
    }
}

async fn script(s: S, (): ()) {
    let (path, edit, passed) = Default::default();
    let place = Place { path, edit, passed }.in_new_round();
    run(&s, &PROGRAM.with_borrow(Arc::clone), &place).await;
}

fn run<'a>(
    s: &'a S,
    block: &'a [Node],
    place: &'a Place,
) -> Pin<Box<dyn Future<Output = ()> + 'a>> {
    Box::pin(async move {
        for (index, node) in block.iter().enumerate() {
            perform(s, node, &place.at(index)).await;
        }
    })
}

async fn perform(s: &S, node: &Node, place: &Place) {
    let (path, [first, second]) = (&place.path, ["a", "b"].map(|arm| place.at(arm)));
    let round = async |block| run(s, block, &place.in_new_round()).await;
    match node {
        Node::Say => say(s, path),
        Node::Wait(ticks) => s.wait(*ticks).await,
        Node::Get => say(s, s.get(|world| world.tick).await),
        Node::Tween(ticks) => {
            s.tween(*ticks, |world, t| world.note(format_args!("{path}@{t}")))
                .await
        }
        &Node::EachTick(period) => {
            let path = path.clone();
            let step = move |world: &mut World, _| {
                world.note(&path);
                world.tick.is_multiple_of(period)
            };
            s.each_tick(step).await;
        }
        Node::Notify(topic) => s.notify(*topic),
        Node::When(topic) => {
            _ = s
                .timeout(4, s.when(*topic, |world| world.tick % 2 == 0))
                .await
        }
        Node::Stage(block) => s.stage(path, async || round(block).await).await,
        Node::Repeat(rounds, block) => {
            let counted = async |count: &mut u32| {
                round(block).await;
                *count += 1;
                if count == rounds {
                    Break(())
                } else {
                    Continue(())
                }
            };
            s.repeat(path, 0, counted).await;
        }
        Node::Restarting(block) => {
            let attempt = async || {
                round(block).await;
                Err::<(), _>("again")
            };
            _ = s
                .restarting(Backoff::constant(1).max_attempts(2), attempt)
                .await;
        }
        Node::Choose(a, b) => {
            let behaviour = async |is_a| round(if is_a { a } else { b }).await;
            let choice = s.choose(path, |world, _| world.tick % 6 < 3, behaviour);
            _ = s.timeout(7, choice).await;
        }
        Node::Race(a, b) => _ = race(run(s, a, &first), run(s, b, &second)).await,
        Node::Join(a, b) => _ = join(run(s, a, &first), run(s, b, &second)).await,
        Node::Defer(block) => {
            let _undo = s.defer(undo, 'u');
            run(s, block, &first).await;
        }
        Node::Acquire(block) => {
            let _permit = s.timeout(3, s.acquire(0, 1)).await;
            run(s, block, &first).await;
        }
        Node::Edit(old, new, then) => {
            let is_new = match BUILD.get() {
                Build::Old => false,
                Build::Marked => s.patched(path),
                Build::Unmarked => true,
                Build::Swapped(last) => s.get(|world| world.tick > last).await,
            };
            place.passed.fetch_add(1, Relaxed);
            run(s, if is_new { new } else { old }, &place.at(is_new)).await;
            let edit = Some((path.clone(), is_new));
            run(s, then, &Place { edit, ..first }).await;
        }
        Node::Again(old, new) => {
            let is_new = match (&place.edit, BUILD.get()) {
                (Some((label, _)), Build::Marked) => s.patched(label),
                (edit, _) => edit.as_ref().is_some_and(|&(_, is_new)| is_new),
            };
            run(s, if is_new { new } else { old }, &place.at(is_new)).await;
        }
    }
}

/// Two tasks run the program, one a tick behind the other, so that they meet at topics and permits.
fn played(program: Block, build: Build, ticks: u32) -> Rig {
    PROGRAM.set(Arc::new(program));
    BUILD.set(build);
    PASSED.take();
    let mut rig = Rig::running(script);
    rig.tick();
    rig.scheduler.task("second").start(script, ());
    rig.run(ticks - 1);
    rig
}

const TICKS_AFTER: u32 = 24;

#[test]
fn the_same_build_is_quiet_and_goes_on_the_same() {
    check(300, (blocks(), 1..14_u32), |(program, ticks)| {
        let mut old = played(program, Build::Old, ticks);
        let mut loaded = Rig::of(script).after(&old);
        assert_eq!(loaded.bytes(), old.bytes());
        assert_eq!(loaded.run(TICKS_AFTER), old.run(TICKS_AFTER));
        assert_eq!(loaded.bytes(), old.bytes());
    });
}

#[test]
fn marked_edits_are_right_and_quiet_through_later_saves_too() {
    check(
        600,
        (blocks(), 1..14_u32, 0..8_u32),
        |(program, ticks, later)| {
            let mut swapped = played(program.clone(), Build::Swapped(ticks.into()), ticks);
            let expected = [swapped.run(later), swapped.run(TICKS_AFTER)];
            let old = played(program, Build::Old, ticks);
            BUILD.set(Build::Marked);
            let mut new = Rig::of(script).after(&old);
            assert_eq!(new.run(later), expected[0]);
            assert_eq!(Rig::of(script).after(&new).run(TICKS_AFTER), expected[1]);
        },
    );
}

#[test]
fn after_unmarked_edits_no_script_fails_and_the_next_save_is_quiet() {
    check(300, (blocks(), 1..14_u32), |(program, ticks)| {
        let old = played(program, Build::Old, ticks);
        BUILD.set(Build::Unmarked);
        let mut new = Rig::of(script);
        assert!(!new.take_over(&old).iter().any(|it| it.is_dropped()));
        let mut again = Rig::of(script).after(&new);
        assert_eq!(again.run(TICKS_AFTER), new.run(TICKS_AFTER));
        assert!(new.failures().iter().all(|it| it.message() == "again"));
    });
}

/// Leaves only the first edit, and has that add a `with`.
fn with_one_addition(block: &mut Block, has_one: &mut bool) {
    for node in block {
        let inner = match node {
            Node::Edit(old, new, then) if !std::mem::replace(has_one, true) => {
                (*old, *new) = (Vec::new(), vec![Node::Say]);
                vec![then]
            }
            Node::Edit(..) | Node::Again(..) => {
                *node = Node::Wait(1);
                continue;
            }
            Node::Stage(block) | Node::Repeat(_, block) | Node::Restarting(block) => vec![block],
            Node::Defer(block) | Node::Acquire(block) => vec![block],
            Node::Choose(a, b) | Node::Race(a, b) | Node::Join(a, b) => vec![a, b],
            _ => continue,
        };
        inner
            .into_iter()
            .for_each(|block| with_one_addition(block, has_one));
    }
}

#[test]
fn an_unmarked_addition_is_reported_exactly_if_an_open_round_has_passed_it() {
    check(400, (blocks(), 1..14_u32), |(mut program, ticks)| {
        with_one_addition(&mut program, &mut false);
        let old = played(program, Build::Old, ticks);
        let has_passed =
            |round: &Arc<AtomicU32>| Arc::strong_count(round) > 1 && round.load(Relaxed) != 0;
        let is_noticeable = PASSED.with_borrow(|rounds| rounds.iter().any(has_passed));
        BUILD.set(Build::Unmarked);
        let mismatches = Rig::of(script).take_over(&old);
        assert_eq!(!mismatches.is_empty(), is_noticeable);
        assert!(!mismatches.iter().any(|it| it.has_restarted()));
    });
}
