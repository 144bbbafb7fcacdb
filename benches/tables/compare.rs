//! The tables of average costs: the scenes, the workloads on every runtime, and the mixed game.

use crate::builds::Profile;
use crate::chart::Panel;
use crate::game::Game;
use crate::harness::meter::measured;
use crate::harness::table::{Case, Row, Sample, mix};
use crate::measure::{Results, Table};
use crate::scenes;
use crate::scenes::by_hand::ByHand;
use crate::scenes::each_tick::EachTick;
use crate::scenes::on_cotick::{OnCotick, Resuming};
use crate::scenes::on_peers::OnPeer;
use crate::scenes::scene::{BLEND, Role, Scene, Twist};
use crate::workloads::runtimes::{self, on_cotick::Cotick};
use crate::workloads::{self, Workload};

#[rustfmt::skip]
const SCENES: [(&str, &str, Scene); 17] = [
    ("busy", "a loop of `wait(1)`", Scene::busy(Twist::None)),
    ("expired", "the same, after a timeout has expired", Scene::of(&[Role::Expired])),
    ("unpaused", "the same, after a pause", Scene::busy(Twist::Unpaused)),
    ("slowed", "the same, at a task speed of 0.5", Scene::busy(Twist::Slowed)),
    ("budgeted", "the same, under a time budget", Scene::busy(Twist::Budgeted)),
    ("until", "a loop of `until`", Scene::of(&[Role::Until])),
    ("guard", "the guard", Scene::of(&[Role::Guard])),
    ("swapped", "the guard, with its race's arms swapped", Scene::of(&[Role::Swapped])),
    ("tween", "tweens of 0.5 to 2 s", Scene::of(&[Role::Tween])),
    ("short-tween", "tweens of 6 to 14 frames", Scene::of(&[Role::ShortTween])),
    ("patrol", "an owned task waits 0.3 to 1 s", Scene::of(&[Role::Patrol])),
    ("rhythm", "`every(0.5 s).staggered()`", Scene::of(&[Role::Rhythm])),
    ("timeout", "a timeout of 5 s around a wait of 0.3 to 1 s", Scene::of(&[Role::Timeout])),
    ("signal", "a timeout of 1 to 3 s around one of 128 signals", Scene::of(&[Role::Listener])),
    ("blend", "**the blend**", Scene::of(&BLEND)),
    ("ten", "ten of its tasks: a whole tick, and all bytes", Scene::small(10)),
    ("empty", "no tasks: the same", Scene::small(0)),
];

const VARIANTS: [&str; 4] = ["resuming", "each_tick", "koryto", "hand"];

fn scene_rows(size: u32) -> [Row; 17] {
    SCENES.map(|(name, title, scene)| {
        let mut cases = vec![
            scenes::case::<OnCotick<Resuming>>("resuming", scene),
            scenes::case::<OnCotick<EachTick>>("each_tick", scene),
            scenes::case::<OnPeer<koryto::Koryto>>("koryto", scene),
            scenes::case::<ByHand>("hand", scene),
        ];
        // In these scenes, `each_tick` would run the same code as the first variant.
        if ["expired", "patrol", "rhythm", "timeout", "signal", "empty"].contains(&name) {
            cases.remove(1);
        }
        Row::new(
            name,
            title,
            size,
            cases.into_iter().map(|case| case.counted(true)),
        )
    })
}

pub fn scenes() -> Table {
    let header = "Scene | Instructions: resuming | `each_tick` | koryto | by hand | ns: resuming | `each_tick` | koryto \
                  | by hand | Bytes: resuming | `each_tick` | koryto | by hand";
    let cells = |results: &Results| {
        let instructions = VARIANTS.map(|variant| results.instructions(variant));
        let times = VARIANTS.map(|variant| results.best(variant));
        let bytes = VARIANTS.map(|variant| results.counted(variant, |count| count.sample.bytes));
        [instructions, times, bytes].concat()
    };
    Table {
        samples: 3,
        ..Table::new("scenes", header, 5, scene_rows(10_000), cells)
    }
}

pub fn debug() -> Table {
    let mut rows = Vec::from(scene_rows(1_000));
    rows.retain(|row| ["busy", "guard", "tween"].contains(&row.name));
    for row in &mut rows {
        row.cases.retain(|case| case.name != "hand");
    }
    let cells = |results: &Results| {
        VARIANTS[..3]
            .iter()
            .map(|it| results.instructions(it))
            .collect()
    };
    Table {
        profiles: &[Profile::Dev, Profile::DevOptimised],
        ..Table::new(
            "debug",
            "Scene | Resuming | `each_tick` | koryto",
            0,
            rows,
            cells,
        )
    }
}

/// A title's last comma comes before the unit.
#[rustfmt::skip]
const WORKLOADS: [(&str, &str, u32, Workload); 7] = [
    ("busy", "10,000 tasks wait one tick, ns a resume", 10_000, Workload::Busy),
    ("patrol", "100,000 patrols wait 1 to 120 ticks, ns a resume", 100_000, Workload::Patrol),
    ("sleep", "1,000,000 sleep and 100 run, ns a tick", 1_000_000, Workload::Sleep),
    ("spawn", "1,000 spawns a tick, living two ticks, ns a task", 1_000, Workload::Spawn),
    ("cancel", "cancel 100,000 sleepers, ns a task", 100_000, Workload::Cancel),
    ("bytes", "100,000 sleepers with their futures, bytes a task", 100_000, Workload::Bytes),
    ("future", "one of those futures, bytes", 1, Workload::Future),
];

const RUNTIMES: [&str; 7] = [
    "cotick",
    "floor",
    "tokio",
    "koryto",
    "async-executor",
    "LocalPool",
    "cosync",
];

pub fn runtimes() -> Table {
    use runtimes::{async_executor, cosync, floor, koryto, local_pool, tokio};
    use workloads::case;
    let rows = WORKLOADS.map(|(name, title, size, workload)| {
        let is_timed = !matches!(workload, Workload::Bytes | Workload::Future);
        let cases = [
            case::<Cotick>("cotick", workload).counted(is_timed),
            case::<floor::Floor>("floor", workload),
            case::<tokio::Tokio>("tokio", workload),
            case::<koryto::Koryto>("koryto", workload),
            case::<async_executor::AsyncExecutor>("async-executor", workload),
            case::<local_pool::LocalPool>("LocalPool", workload),
            case::<cosync::Cosync>("cosync", workload),
        ];
        Row::new(name, title, size, cases)
    });
    let header = "Workload | cotick | floor | tokio | koryto | async-executor | LocalPool | cosync | tokio ÷ cotick \
                  | cotick ÷ floor | cotick's instructions";
    let cells = |results: &Results| {
        let costs @ [cotick, floor, tokio, ..] = RUNTIMES.map(|runtime| results.best(runtime));
        [
            &costs[..],
            &[
                tokio / cotick,
                cotick / floor,
                results.instructions("cotick"),
            ],
        ]
        .concat()
    };
    Table {
        samples: 3,
        ..Table::new("runtimes", header, 5, rows, cells)
    }
}

/// The chart of the table [`runtimes`].
pub fn panels(table: &Table, results: &[Results]) -> Vec<Panel> {
    let panel = |(row, results): (&Row, &Results)| {
        let (title, unit) = row.title.rsplit_once(", ").expect("a title has a unit");
        let bars = row
            .cases
            .iter()
            .map(|case| (case.name, results.best(case.name)))
            .collect();
        Panel { title, unit, bars }
    };
    let rows = table.rows.iter().zip(results);
    rows.filter(|(row, _)| row.name != "future")
        .map(panel)
        .collect()
}

pub fn mixed() -> Table {
    let row = |name, title, case: Case| Row::new(name, title, Game::TASKS, [case.counted(true)]);
    let rows = [
        row("game", "the mixed game", Case::new("cotick", play_mixed)),
        row(
            "patrol",
            "100,000 patrols",
            workloads::case::<Cotick>("cotick", Workload::Patrol),
        ),
    ];
    Table::new(
        "mixed",
        "A resume | Instructions | ns",
        5,
        rows,
        |results| vec![results.instructions("cotick"), results.best("cotick")],
    )
}

/// Times a whole period of the game's explosions.
fn play_mixed(tasks: u32) -> Sample {
    let (mut game, mut resumes) = (Game::warm(tasks), 0);
    let elapsed = measured(&mut || {
        resumes = (0..Game::TICKS_BETWEEN_EXPLOSIONS)
            .map(|_| game.frame().resumed as u64)
            .sum();
    });
    Sample::timed(elapsed, resumes, mix(game.world.touches, game.world.sum))
}
