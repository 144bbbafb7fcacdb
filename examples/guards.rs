//! Guards patrol a museum, spot an intruder and chase him, while a flaky radio backs off and
//! recovers. Path-finding is spread over ticks, and each tick has a budget.
//!
//! In a terminal it draws the map in real time. Piped, it prints the same events as plain lines.

use std::collections::VecDeque;
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc;

use cotick::{Backoff, Budget, Ctx, Priority, Report, Scheduler, TaskResult, race, secs};

/// Guard `A` patrols to `a` and back, and so on. The intruder `@` is after the jewel `$`.
const MAP: &str = "\
############################################################
#@        #                 #           #                  #
#         #  B           b  #   C       #     ##     ##    #
#    ##                     #           #         $        #
#    ##   #    ##     ##                      ##     ##    #
#         #    ##     ##    #     ###   #                  #
#         #                 #     ###   #                d #
####  ############  #########     ###   ##########  ########
#         #                 #           #                  #
#  A                                 c  #     ######       #
#         #    #########    #                 ######       #
#         #              a  #           #                D #
############################################################
";
const GUARDS: [char; 4] = ['A', 'B', 'C', 'D'];
const ROW: usize = MAP.len() / 13;
const RESUMES_PER_TICK: u32 = 4;

/// An index into `MAP`.
type Cell = usize;

struct Game {
    /// The guards, and last the intruder.
    actors: [Actor; 5],
    /// The tick in which a search last reached each cell.
    searched: Vec<Option<u64>>,
    jewel_is_taken: bool,
    radio_calls: u32,
    ending: Option<String>,
    log: mpsc::Sender<String>,
}

const INTRUDER: usize = GUARDS.len();

struct Actor {
    at: Cell,
    is_chasing: bool,
}

async fn guard(cx: Ctx<Game>, me: usize) {
    let name = GUARDS[me];
    loop {
        // Whichever ends first drops the other, even in the middle of a search.
        race(cx.until(|game| game.sees_intruder(me)), patrol(&cx, me)).await;
        cx.with(|game| game.say(format!("guard {name} spots the intruder")));

        match cx.timeout(secs(2.5), chase(&cx, me)).await {
            Ok(()) => cx.with(|game| game.ending = Some(format!("guard {name} catches him"))),
            Err(_) => cx.with(|game| game.say(format!("guard {name} is out of breath"))),
        }
        cx.wait(secs(1.0)).await;
    }
}

async fn patrol(cx: &Ctx<Game>, me: usize) {
    loop {
        for post in [GUARDS[me].to_ascii_lowercase(), GUARDS[me]] {
            let path = find_path(cx, me, place(post)).await;
            walk(cx, me, &path, 9).await;
            cx.wait(secs(0.4)).await;
        }
    }
}

async fn chase(cx: &Ctx<Game>, me: usize) {
    cx.with(|game| game.actors[me].is_chasing = true);
    let _calm_down = cx.defer(move |game| game.actors[me].is_chasing = false);

    let pursue = async {
        loop {
            let last_seen = cx.with(|game| game.actors[INTRUDER].at);
            let path = find_path(cx, me, last_seen).await;
            walk(cx, me, &path, 3).await;
        }
    };
    race(cx.until(|game| game.touches_intruder(me)), pursue).await;
}

async fn intruder(cx: Ctx<Game>) {
    let way_in = find_path(&cx, INTRUDER, place('$')).await;
    walk(&cx, INTRUDER, &way_in, 4).await;
    cx.with(|game| game.jewel_is_taken = true);
    cx.with(|game| game.say("the intruder takes the jewel"));

    let way_out = find_path(&cx, INTRUDER, place('@')).await;
    walk(&cx, INTRUDER, &way_out, 6).await;
    cx.with(|game| game.ending = Some("he gets away".into()));
}

/// Fails on its first three attempts.
async fn radio(cx: Ctx<Game>) -> TaskResult {
    cx.wait(secs(0.2)).await;
    cx.with(|game| game.radio_calls += 1);
    if cx.with(|game| game.radio_calls <= 3) {
        return Err("only static".into());
    }
    cx.with(|game| game.say("the radio gets through"));
    Ok(())
}

async fn walk(cx: &Ctx<Game>, me: usize, path: &[Cell], ticks_per_cell: u32) {
    for &cell in path {
        cx.wait(ticks_per_cell).await;
        cx.with(|game| game.actors[me].at = cell);
    }
}

/// A plain breadth-first search. The one `await` spreads it over ticks, 12 cells in each.
async fn find_path(cx: &Ctx<Game>, me: usize, goal: Cell) -> Vec<Cell> {
    let start = cx.with(|game| game.actors[me].at);
    let mut slice = cx.slice(Budget::steps(12));
    let mut towards_goal = vec![None; MAP.len()];
    let mut frontier = VecDeque::from([goal]);
    while let Some(cell) = frontier.pop_front().filter(|&cell| cell != start) {
        for next in [cell - ROW, cell + ROW, cell - 1, cell + 1] {
            if !is_wall(next) && next != goal && towards_goal[next].is_none() {
                towards_goal[next] = Some(cell);
                frontier.push_back(next);
            }
        }
        cx.with(|game| game.searched[cell] = Some(cx.ticks()));
        slice.step().await;
    }
    std::iter::successors(Some(start), |&cell| towards_goal[cell]).collect()
}

fn main() -> io::Result<()> {
    let (log, news) = mpsc::channel();
    let mut game = Game::new(log.clone());
    let mut scheduler = Scheduler::<Game>::builder()
        .budget(Budget::steps(RESUMES_PER_TICK))
        .on_failure(move |failure| {
            let (name, why) = (failure.name(), failure.message());
            let ticks = failure.retry_in().and_then(|span| span.as_ticks());
            let plan = ticks.map_or("gives up".into(), |n| format!("retries in {n} ticks"));
            _ = log.send(format!("the {name} fails ({why}), and {plan}"));
        })
        .build();

    for (me, name) in GUARDS.into_iter().enumerate() {
        let task = scheduler.task(format!("guard {name}"));
        task.spawn(move |cx| guard(cx, me));
    }
    let task = scheduler.task("intruder").priority(Priority::HIGH);
    task.spawn(intruder);
    let task = scheduler.task("radio").priority(Priority::LOW);
    task.spawn_restarting(Backoff::exponential(15, 120), radio);

    let mut out = io::stdout().lock();
    let is_terminal = out.is_terminal();
    if is_terminal {
        write!(out, "\x1b[2J")?;
    }
    let mut events = Vec::new();
    let (mut resumed, mut postponed) = (0, 0);
    while game.ending.is_none() {
        let report = scheduler.tick_with(&mut game);
        resumed += report.resumed;
        postponed += report.postponed;
        let happened = news.try_iter().chain(game.ending.clone());
        events.extend(happened.map(|event| format!("tick {:3}  {event}", report.tick)));

        if is_terminal {
            // Each line overwrites the last frame's, so nothing flickers or scrolls.
            for (line, row) in game.draw(&report, &events).lines().zip(1..) {
                write!(out, "\x1b[{row};1H{line}\x1b[K")?;
            }
            out.flush()?;
            std::thread::sleep(secs(1.0 / 60.0));
        } else {
            events.drain(..).try_for_each(|e| writeln!(out, "{e}"))?;
        }
    }
    writeln!(out, "\nIn all: {resumed} resumes, {postponed} postponed.")
}

fn place(mark: char) -> Cell {
    MAP.find(mark).expect("the map has every mark")
}

fn is_wall(cell: Cell) -> bool {
    MAP.as_bytes()[cell] == b'#'
}

impl Game {
    fn new(log: mpsc::Sender<String>) -> Self {
        Self {
            actors: std::array::from_fn(|who| Actor {
                at: place(*GUARDS.get(who).unwrap_or(&'@')),
                is_chasing: false,
            }),
            searched: vec![None; MAP.len()],
            jewel_is_taken: false,
            radio_calls: 0,
            ending: None,
            log,
        }
    }

    fn say(&self, event: impl Into<String>) {
        _ = self.log.send(event.into());
    }

    /// The cells on a straight line from a guard to the intruder, who stands on the last.
    fn line_of_sight(&self, guard: usize) -> impl Iterator<Item = Cell> {
        let [(x, y), (to_x, to_y)] = [guard, INTRUDER]
            .map(|who| self.actors[who].at)
            .map(|cell| (cell % ROW, cell / ROW));
        let n = x.abs_diff(to_x).max(y.abs_diff(to_y));
        let between = move |from, to, i| (from * (n - i) + to * i + n / 2) / n;
        (1..=n).map(move |i| between(y, to_y, i) * ROW + between(x, to_x, i))
    }

    fn sees_intruder(&self, guard: usize) -> bool {
        self.line_of_sight(guard).count() <= 12 && !self.line_of_sight(guard).any(is_wall)
    }

    fn touches_intruder(&self, guard: usize) -> bool {
        self.line_of_sight(guard).count() == 0
    }

    fn draw(&self, report: &Report, events: &[String]) -> String {
        let paint = |colour: &str, glyph: char| format!("\x1b[{colour}m{glyph}\x1b[0m");
        let mut frame = String::new();
        for (cell, tile) in MAP.char_indices() {
            let is_searched = self.searched[cell].is_some_and(|tick| report.tick - tick < 5);
            frame += &match (self.actors.iter().position(|a| a.at == cell), tile) {
                (Some(INTRUDER), _) => paint("1;33", '@'),
                (Some(who), _) if self.touches_intruder(who) => paint("1;33;41", '@'),
                (Some(who), _) if self.actors[who].is_chasing => paint("1;37;41", GUARDS[who]),
                (Some(who), _) => paint("1;32", GUARDS[who]),
                (_, '$') if !self.jewel_is_taken => paint("1;36", '$'),
                (_, '#') => paint("34", '▒'),
                (_, '\n') => "\n".into(),
                _ if is_searched => paint("35", '·'),
                _ => " ".into(),
            };
        }
        frame += "A-D guards   @ intruder   $ jewel   · a search under way\n";
        frame += &format!(
            "tick {:3}  resumed {} (budget {RESUMES_PER_TICK})  postponed {}  failed {}  live {}\n\n",
            report.tick, report.resumed, report.postponed, report.failed, report.live
        );
        for event in &events[events.len().saturating_sub(6)..] {
            frame += &format!("{event}\n");
        }
        frame
    }
}
