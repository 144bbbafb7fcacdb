//! `when` and `notify`.

use cotick::join;

use crate::rig::*;

async fn customer(s: S, (name, delay): (char, u32)) {
    if delay > 0 {
        s.wait(delay).await;
    }
    s.when(7, |world| {
        world.stock.checked_sub(1).map(|left| world.stock = left)
    })
    .await;
    say(&s, name);
}

fn shop() -> Rig {
    Rig::new(|builder| builder.script("customer", customer))
}

#[test]
fn it_checks_at_once() {
    let mut rig = shop();
    rig.world.stock = 1;
    rig.scheduler.task("a").start(customer, ('A', 0));
    assert_eq!(rig.run(1), "1:A");
}

#[test]
fn it_sleeps_until_its_own_topic_is_notified() {
    let mut rig = shop();
    rig.scheduler.task("a").start(customer, ('A', 0));
    rig.run(1);
    rig.world.stock = 1;
    rig.scheduler.notify(8);
    assert_eq!(rig.tick().resumed, 0);
    rig.scheduler.remote().notify(7);
    assert_eq!(shop().after(&rig).run(1), "3:A");
}

#[test]
fn a_tasks_notify_wakes_the_longest_waiter_first_and_any_other_in_spawn_order() {
    let mut old = shop();
    for argument in [('A', 3), ('B', 0), ('C', 1)] {
        old.scheduler.task("customer").start(customer, argument);
    }
    old.run(4);
    for mut rig in [shop().after(&old), old] {
        rig.world.stock = 1;
        rig.scheduler.spawn(async |cx| cx.notify(7));
        assert_eq!(rig.run(2), "5:B");
        rig.world.stock = 1;
        rig.scheduler.notify(7);
        assert_eq!(rig.run(1), "7:A");
    }
}

#[test]
fn it_checks_whenever_its_task_resumes() {
    async fn script(s: S, (): ()) {
        let seen = s.when(7, |world| (world.tick > 1).then_some(world.tick));
        say(&s, join(seen, s.wait(3)).await.0);
    }
    expect(script, 5, "4:4");
}

#[test]
fn a_check_may_give_a_bool() {
    async fn script(s: S, (): ()) {
        join(s.when(7, |world| world.tick > 2), async {
            (s.wait(1).await, s.wait(1).await)
        })
        .await;
        say(&s, "held");
    }
    expect(script, 4, "3:held");
}
