//! The envelope of a save, and bytes that are not one.

use cotick::save::{LoadError, Save};
use cotick::{Clock, Owner};
use twox_hash::XxHash64;

use crate::rig::*;

fn sample() -> Vec<u8> {
    let mut rig = Rig::plain();
    let level = rig.scheduler.add_clock_under(Clock::MAIN);
    let a = rig.scheduler.task("a").clock(level).start(ticker, 'A');
    rig.scheduler
        .task("b")
        .child_of(a)
        .owner(Owner::new(1))
        .start(holder, 'b');
    rig.scheduler.scale(a, 0.7).lasting(ms(50), level);
    rig.run(2);
    rig.scheduler.remote().pause(Owner::new(1));
    rig.bytes()
}

/// Makes the checksum good.
fn sealed(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.len() - 8);
    bytes.extend(XxHash64::oneshot(0, &bytes).to_le_bytes());
    bytes
}

#[test]
fn the_envelope_is_the_name_the_version_the_body_and_its_xxh64() {
    let bytes = sample();
    assert!(bytes.starts_with(b"cotick\x02\x00"));
    assert_eq!(sealed(bytes.clone()), bytes);
    let save = Save::from_bytes(&bytes).unwrap();
    assert!(bytes.ends_with(&save.checksum().to_le_bytes()));
    assert_eq!(save.to_bytes(), bytes);
}

#[test]
fn every_changed_bit_every_prefix_and_any_tail_is_refused() {
    let bytes = sample();
    let flipped = (0..bytes.len() * 8).map(|bit| {
        let mut bytes = bytes.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        bytes
    });
    let cut = (0..bytes.len()).map(|length| bytes[..length].to_vec());
    let longer = [&bytes[..], &[0]].concat();
    for bad in flipped.chain(cut).chain([sealed(longer.clone()), longer]) {
        let expected = match bad.starts_with(b"cotick") {
            true => LoadError::Damaged,
            false => LoadError::NotASave,
        };
        assert_eq!(Save::from_bytes(&bad).unwrap_err(), expected);
    }
}

#[test]
fn a_later_version_is_too_new_only_if_its_checksum_is_good() {
    let mut bytes = sample();
    bytes[6] = 3;
    assert_eq!(Save::from_bytes(&bytes).unwrap_err(), LoadError::Damaged);
    let error = Save::from_bytes(&sealed(bytes)).unwrap_err();
    assert!(matches!(error, LoadError::TooNew { .. }));
}

#[test]
fn a_changed_body_with_a_good_checksum_is_refused_or_runs_without_a_panic() {
    let bytes = sample();
    for at in 8..bytes.len() - 8 {
        for value in [0, 1, 2, 0x7f, 0xff, bytes[at].wrapping_add(1)] {
            let mut changed = bytes.clone();
            changed[at] = value;
            if let Ok(save) = Save::from_bytes(&sealed(changed)) {
                let mut rig = Rig::plain();
                rig.scheduler.load(&save).unwrap();
                rig.run(4);
                rig.scheduler.inspect();
                let failures = rig.failures();
                assert!(
                    !failures.iter().any(|it| it.is_panic()),
                    "{at} {value}: {failures:?}"
                );
                rig.save();
            }
        }
    }
}

/// Short labels, values and journals are stored inline, and a step number below 128 takes one byte.
#[test]
fn short_and_long_labels_values_and_journals_come_back() {
    async fn wide(s: cotick::save::Script<Vec<String>>, size: usize) {
        for _ in 0..size * 4 {
            s.get(|_| ()).await;
        }
        let stage = |_| {
            s.stage("x".repeat(size), async || {
                let text = s.get(|_| "y".repeat(size)).await;
                s.wait(2).await;
                s.with(|log| log.push(text.clone()));
            })
        };
        cotick::join_all(Vec::from_iter((0..=size).map(stage))).await;
    }

    let build = || {
        let builder = cotick::Scheduler::<Vec<String>>::builder();
        builder.script("wide", wide).build()
    };
    for size in 0..48 {
        let (mut first, mut second, mut log) = (build(), build(), Vec::new());
        first.task("wide").start(wide, size);
        _ = first.tick_with(&mut log);
        let bytes = first.save().unwrap().to_bytes();
        let save = Save::from_bytes(&bytes).unwrap();
        assert!(second.load(&save).unwrap().is_empty());
        assert_eq!(second.save().unwrap().to_bytes(), bytes);
        (0..2).for_each(|_| _ = second.tick_with(&mut log));
        assert_eq!(log, vec!["y".repeat(size); size + 1]);
    }
}

#[test]
fn whatever_save_gives_loads_even_at_the_highest_tick() {
    let with_tick = |format: u8, tick: u64| {
        let bytes = Rig::plain().bytes();
        // The first field is the tick, of one byte here. An empty save of format 2 has three more at its end.
        let rest = &bytes[9..bytes.len() - 8 - if format == 1 { 3 } else { 0 }];
        let tick = (0..9).map(|at| (tick >> (7 * at)) as u8 & 127 | if at < 8 { 128 } else { 0 });
        let bytes = [
            b"cotick",
            &[format, 0][..],
            &Vec::from_iter(tick),
            rest,
            &[0; 8],
        ]
        .concat();
        Save::from_bytes(&sealed(bytes))
    };
    for (format, limit, saves) in [(1, 1 << 60, true), (2, 1 << 61, false)] {
        assert_eq!(with_tick(format, limit).unwrap_err(), LoadError::Damaged);
        let mut rig = Rig::plain();
        rig.load(&with_tick(format, limit - 1).unwrap());
        rig.save();
        rig.tick();
        match rig.scheduler.save() {
            Ok(_) => assert!(saves && Rig::plain().after(&rig).scheduler.ticks() == limit),
            Err(error) => assert!(!saves && error.to_string().contains("more ticks")),
        }
    }
}

#[test]
fn an_attachment_comes_back_and_counts_for_the_checksum() {
    let plain = Save::from_bytes(&sample()).unwrap();
    let attached = plain.with_attachment(b"ids");
    let mut bytes = attached.to_bytes();
    assert!(bytes[..bytes.len() - 8].ends_with(b"\x03ids"));
    assert_eq!(Save::from_bytes(&bytes).unwrap().attachment(), b"ids");
    assert_ne!(attached.checksum(), plain.checksum());
    assert_eq!(attached.with_attachment(&[]).to_bytes(), sample());

    bytes.insert(bytes.len() - 8, 0);
    let longer = Save::from_bytes(&sealed(bytes));
    assert!(matches!(longer, Err(LoadError::Damaged)));
}

#[test]
fn a_save_lists_the_owners_of_its_scripts() {
    let save = Save::from_bytes(&sample()).unwrap();
    assert_eq!(Vec::from_iter(save.owners()), [Owner::new(1)]);
}
