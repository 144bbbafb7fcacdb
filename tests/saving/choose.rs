//! A script's behaviours that interrupt each other.

use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::rig::*;

async fn child(s: &S, name: char) {
    s.call(|cx| cx.task("child").child_of(cx.id()).start(holder, name))
        .await;
}

async fn named(s: &S, name: char) {
    say(s, name);
    let _undo = s.defer(undo, name);
    s.wait(Duration::MAX).await;
}

fn by_stock(world: &mut World, _: Option<&u32>) -> u32 {
    world.stock
}

#[test]
fn a_change_ends_the_behaviour_and_its_children_also_those_of_finished_stages_and_rounds() {
    async fn script(s: S, (): ()) {
        child(&s, 'o').await;
        let run = async |is_late| {
            if is_late {
                return named(&s, 'B').await;
            }
            s.stage("first", async || child(&s, '1').await).await;
            let rounds = async |name: &mut char| {
                child(&s, *name).await;
                s.wait(1).await;
                if std::mem::replace(name, '3') == '2' {
                    Continue(())
                } else {
                    Break(())
                }
            };
            s.repeat("more", '2', rounds).await;
            named(&s, 'A').await;
        };
        s.choose("mood", |world, _| world.tick >= 5, run).await
    }
    expect(script, 6, "3:A 5:undo-A 5:undo-1 5:undo-2 5:undo-3 5:B");
}

#[test]
fn pick_gets_the_running_key_or_none_and_a_behaviour_that_ends_at_once_waits_a_tick() {
    async fn script(s: S, (): ()) {
        let pick = |world: &mut World, now: Option<&u64>| {
            world.note(format_args!("{now:?}"));
            now.copied().unwrap_or(world.tick)
        };
        let run = async |key| match key {
            1 => {
                s.wait(2).await;
                Continue(())
            }
            3 => {
                child(&s, 'c').await;
                Continue(())
            }
            _ => Break(key),
        };
        say(&s, s.choose("mood", pick, run).await);
        s.wait(9).await;
    }
    expect(script, 6, "1:None 2:Some(1) 3:Some(1) 3:None 4:None 4:4");
}

#[test]
fn dropping_it_is_an_interruption_and_one_may_stand_inside_another() {
    async fn script(s: S, (): ()) {
        let inner = async |key: u64| {
            child(&s, 'c').await;
            named(&s, if key == 0 { 'A' } else { 'B' }).await;
        };
        let outer = async |()| s.choose("inner", |world, _| world.tick / 3, inner).await;
        _ = s.timeout(4, s.choose("outer", |_, _| (), outer)).await;
        named(&s, 'Z').await;
    }
    expect(script, 6, "1:A 3:undo-A 3:undo-c 3:B 5:undo-B 5:undo-c 5:Z");
}

#[test]
fn the_task_sleeps_while_the_key_stays_and_its_save_does_not_grow() {
    async fn script(s: S, (): ()) {
        let run = async |_| {
            s.repeat("shoot", (), async |_| {
                let shot = s
                    .call(|cx| cx.task("shot").child_of(cx.id()).start(holder, 's'))
                    .await;
                s.wait(2).await;
                s.call(|cx| cx.cancel(shot)).await;
            })
            .await
        };
        s.choose("mood", by_stock, run).await
    }
    let mut rig = Rig::running(script);
    assert_eq!([(); 3].map(|()| rig.tick().resumed), [2, 0, 2]);
    let size = rig.bytes().len();
    for tick in 0..400 {
        rig.world.stock = tick / 100;
        rig.tick();
        assert!(rig.bytes().len() < size + 40);
    }
}

#[test]
fn a_patch_starts_only_that_behaviour_again_and_keeps_the_children_of_its_finished_stages() {
    async fn script<const EDIT: u8>(s: S, (): ()) {
        if EDIT == 2 {
            s.get(|_| ()).await;
        }
        say(&s, "begin");
        let run = async |key| {
            if EDIT == 1 {
                s.get(|_| ()).await;
            }
            s.stage("pet", async || child(&s, 'p').await).await;
            child(&s, 'c').await;
            named(&s, if key == 0 { 'A' } else { 'B' }).await;
        };
        s.choose("mood", by_stock, run).await
    }
    let mut old = Rig::running(script::<0>);
    old.run(2);
    let builds: [(fn() -> Rig, _); 2] = [
        (|| Rig::of(script::<1>), ""),
        (|| Rig::of(script::<2>), "3:begin "),
    ];
    for (build, begin) in builds {
        let mut new = build();
        assert!(new.take_over(&old)[0].has_restarted());
        let mut new = build().after(&new);
        assert_eq!(new.run(1), format!("3:undo-A 3:undo-c {begin}3:A"));
        new.world.stock = 1;
        assert_eq!(new.run(1), "4:undo-A 4:undo-p 4:undo-c 4:B");
    }
}

#[test]
fn a_key_that_no_longer_fits_its_type_is_picked_anew() {
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    enum Old {
        #[default]
        Doze,
    }

    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    enum New {
        #[default]
        Watch,
    }

    async fn script<K>(s: S, (): ())
    where
        K: Clone
            + std::fmt::Debug
            + Default
            + PartialEq
            + Serialize
            + for<'a> Deserialize<'a>
            + 'static,
    {
        say(&s, "begin");
        let run = async |key: K| {
            say(&s, format!("{key:?}"));
            s.stage("pet", async || child(&s, 'p').await).await;
            s.wait(9).await;
        };
        s.choose("mood", |_, _| K::default(), run).await
    }
    let (mut old, mut new) = (Rig::running(script::<Old>), Rig::of(script::<New>));
    old.run(2);
    assert!(new.take_over(&old)[0].has_restarted());
    assert_eq!(new.run(1), "3:undo-p 3:Watch");
}
