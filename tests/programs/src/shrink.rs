//! Makes a failing program smaller, one cut at a time, until no cut is left that keeps it failing.

use crate::program::{Act, Block, Call, Drive, Node, Op, Program, Recipe, Route, Setting};

pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    loop {
        let before = program.to_string();
        let settings = program.settings.clone();
        program.host = shrink_block(&program.host, &mut |host| {
            fails(&Program {
                settings: settings.clone(),
                host: host.clone(),
            })
        });
        for unwanted in settings.into_iter().filter(|it| *it != Setting::Saveable) {
            let mut smaller = program.clone();
            smaller.settings.retain(|setting| *setting != unwanted);
            if fails(&smaller) {
                program = smaller;
            }
        }
        if program.to_string() == before {
            return program;
        }
    }
}

/// `fails` says whether the whole program fails with another block in this one's place.
fn shrink_block(block: &Block, fails: &mut dyn FnMut(&Block) -> bool) -> Block {
    let mut nodes = block.to_vec();
    let spliced = |nodes: &[Node], at: usize, count: usize, new: &[Node]| -> Block {
        [&nodes[..at], new, &nodes[nodes.len().min(at + count)..]]
            .concat()
            .into()
    };
    for count in std::iter::successors(Some(nodes.len()), |count| (*count > 1).then_some(count / 2))
    {
        for at in (0..nodes.len()).step_by(count.max(1)).rev() {
            let smaller = spliced(&nodes, at, count, &[]);
            if fails(&smaller) {
                nodes = smaller.to_vec();
            }
        }
    }
    for at in (0..nodes.len()).rev() {
        let mut node = nodes[at].clone();
        let mut fails_with = |new: &[Node]| fails(&spliced(&nodes, at, 1, new));
        if let Some(inner) = node.blocks.iter().find(|inner| fails_with(inner)) {
            nodes = spliced(&nodes, at, 1, inner).to_vec();
            continue;
        }
        while let Some(op) =
            (simpler(node.op).into_iter()).find(|&op| fails_with(&[Node { op, ..node.clone() }]))
        {
            node.op = op;
        }
        for index in 0..node.blocks.len() {
            node.blocks[index] = shrink_block(&node.blocks[index], &mut |inner| {
                let mut node = node.clone();
                node.blocks[index] = inner.clone();
                fails_with(&[node])
            });
        }
        nodes[at] = node;
    }
    nodes.into()
}

fn simpler(op: Op) -> Vec<Op> {
    let fewer = |count: u32| {
        [1, count / 2, count.saturating_sub(1)]
            .into_iter()
            .filter(move |it| *it < count)
    };
    let calls: Vec<Call> = match op {
        Op::Call(Call::Drive(Drive::Tick(count, dt))) => {
            let ticks = fewer(count).map(|count| Drive::Tick(count, dt));
            ticks
                .chain(dt.map(|_| Drive::Tick(count, None)))
                .map(Call::Drive)
                .collect()
        }
        Op::Call(Call::Spawn(recipe)) => plainer(recipe).map(Call::Spawn).collect(),
        Op::Call(Call::Start(label, recipe)) => {
            plainer(recipe).map(|it| Call::Start(label, it)).collect()
        }
        Op::Call(Call::Control(verb, aim, Route::Remote)) => {
            vec![Call::Control(verb, aim, Route::Direct)]
        }
        Op::Act(Act::Repeat(label, rounds, wait)) => {
            let rounds = fewer(rounds).filter(|it| *it < 8 || wait.is_some() && rounds < 1000);
            return rounds
                .map(|it| Op::Act(Act::Repeat(label, it, wait)))
                .collect();
        }
        _ => Vec::new(),
    };
    calls.into_iter().map(Op::Call).collect()
}

fn plainer(recipe: Recipe) -> impl Iterator<Item = Recipe> {
    let plainer = [
        Recipe {
            copies: 0,
            ..recipe
        },
        Recipe {
            copies: recipe.copies / 2,
            ..recipe
        },
        Recipe {
            route: Route::Direct,
            ..recipe
        },
        Recipe {
            priority: None,
            ..recipe
        },
        Recipe {
            owner: None,
            ..recipe
        },
        Recipe {
            clock: None,
            ..recipe
        },
        Recipe {
            parent: None,
            ..recipe
        },
        Recipe {
            keeps_handle: false,
            ..recipe
        },
        Recipe {
            returns: Default::default(),
            ..recipe
        },
        Recipe {
            restarts: None,
            ..recipe
        },
    ];
    plainer
        .into_iter()
        .filter(move |it| format!("{it:?}") != format!("{recipe:?}"))
}
