//! What a snapshot says of a script.

use std::collections::BTreeMap;

use cotick::{join, race};

use crate::rig::*;

/// The script's own lines, without their source positions.
fn remarks(rig: &Rig) -> Vec<String> {
    let bare = |line: &String| match (line.split_once(" at tests"), line.rsplit_once(": ")) {
        (Some((call, _)), Some((_, rest))) => format!("{call}: {rest}"),
        _ => line.clone(),
    };
    rig.scheduler.inspect().tasks[0]
        .remarks
        .iter()
        .map(bare)
        .collect()
}

#[test]
fn it_shows_the_argument_the_stages_the_loops_and_the_topics_also_after_a_load() {
    async fn quest(s: S, _: (String, Option<u8>)) {
        s.stage("road", async || ()).await;
        let side = s.stage("side", async || {
            s.stage("tip", async || ()).await;
            s.wait(9).await;
        });
        race(side, s.wait(1)).await;
        s.stage("fight", async || {
            s.stage("horn", async || ()).await;
            let wave = async |_: &mut _| {
                let _first = s.acquire(4, 1).await;
                let mood = s.choose("mood", |_, _| 'x', async |_| s.wait(9).await);
                _ = join(join(s.when(7, |_| false), s.acquire(4, 1)), mood).await;
            };
            s.repeat("waves", BTreeMap::from([("wave".to_owned(), 3)]), wave)
                .await;
        })
        .await;
    }
    let build = || Rig::new(|it| it.script("quest", quest));
    let mut old = build();
    old.scheduler
        .task("hero")
        .start(quest, ("mill".to_owned(), None));
    old.run(4);
    let expected = [
        r#"script "quest", with the argument ["mill", nil]"#,
        r#"finished in the script: "road", "side" > "tip""#,
        r#"in the stage "fight""#,
        r#"finished in "fight": "horn""#,
        r#"in the loop "fight" > "waves", whose round began with {"wave": 3}"#,
        r#"in a behaviour of "fight" > "waves" > "mood""#,
        "acquire: holds a permit of topic 4",
        "when: waits on topic 7",
        "acquire: is in line for topic 4",
        "choose: 'x' for 2 ticks",
    ];
    for rig in [build().after(&old), old] {
        assert_eq!(remarks(&rig), expected);
    }
}

#[test]
fn long_values_are_cut_and_all_stays_on_its_line() {
    async fn script(s: S, text: String) {
        s.stage(&text[..8], async || s.wait(9).await).await;
    }
    let mut rig = Rig::new(|it| it.script("main", script));
    rig.scheduler
        .task("hero")
        .start(script, "a\n\x1b[2J\u{85}".to_owned() + &"é".repeat(9_000));
    rig.run(1);
    let text = rig.scheduler.inspect().to_string();
    assert_eq!(text.lines().count(), 5, "{text}");
    assert!(
        text.len() < 700 && text.contains("é...") && !text.contains(['\x1b', '\u{85}']),
        "{text}"
    );
}

#[test]
fn a_script_sees_its_own_lines() {
    async fn script(s: S, (): ()) {
        let lines = s.stage("look", async || {
            s.call(|cx| cx.inspect().tasks[0].remarks.clone()).await
        });
        say(&s, &lines.await[1]);
    }
    expect(script, 1, "1:in the stage \"look\"");
}

#[test]
fn it_shows_the_patches_that_an_old_save_does_not_take() {
    async fn script<const NEW: bool>(s: S, (): ()) {
        _ = NEW && s.patched("horn");
        s.wait(2).await;
        _ = NEW && s.patched("gate");
        s.wait(9).await;
    }
    let mut old = Rig::running(script::<false>);
    old.run(1);
    let mut new = Rig::of(script::<true>).after(&old);
    new.run(3);
    let line = r#"the script runs the old code of the patch "horn""#;
    assert_eq!(remarks(&new)[1..], [line]);
}
