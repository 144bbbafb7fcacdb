//! The calls compile as they are documented, and the types have their traits and serde forms.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::ops::ControlFlow;
use std::time::Duration;

use cotick::save::{Beat, LoadError, Mismatch, Save, SaveError, Script};
use cotick::{
    Backoff, Clock, Ctx, Owner, Priority, Scheduler, Span, TaskId, TimedOut, Winner, secs,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::rig::*;

#[test]
fn every_call_has_its_documented_type() -> Result<(), Box<dyn Error>> {
    fn refund(gold: &mut u32, price: u32) {
        *gold += price;
    }
    async fn script(s: Script<u32>, other: Option<TaskId>) -> Result<(), String> {
        let (): () = s.with(|gold: &mut u32| *gold += 1);
        let _: u32 = s.get(|gold: &mut u32| *gold).await;
        let _: Duration = s.call(|cx: &Ctx<u32>| cx.now()).await;
        s.defer(refund, 5).dismiss();
        drop((s.freeze(Owner::new(1)), s.scale(Clock::MAIN, 0.5)));
        s.notify(1_u64);
        s.wait(secs(0.01)).await;
        s.until(|gold: &mut u32| *gold > 0).await;
        let _: u32 = s.until_some(|gold: &mut u32| Some(*gold)).await;
        s.tween(1, |_: &mut u32, _: f32| {}).from_now().await;
        let _: Result<(), TimedOut> = s.timeout(1, s.wait(2)).await;
        if let Some(other) = other {
            s.ended(other).await;
        }
        let _: u32 = s.when(1_u64, |gold: &mut u32| Some(*gold)).await;
        let _: Beat = s.every(1).await;
        let mut beat: Beat = s.staggered(secs(0.01)).await;
        beat.set_period(2);
        let _: u64 = s.next(&mut beat).await;
        let _: u8 = s
            .repeat("a", beat, async |_: &mut Beat| ControlFlow::Break(1))
            .await;
        let _: u8 = s.stage(format!("b{}", 1), async || 1).await;
        s.restarting(Backoff::constant(1), async || {}).await
    }
    let mut scheduler = Scheduler::<u32>::builder()
        .script("script", script)
        .undo("refund", refund)
        .build();
    let first: TaskId = scheduler.task("a").start(script, None);
    let _: TaskId = scheduler.remote().task("b").start(script, Some(first));
    for _ in 0..30 {
        let save: Result<Save, SaveError> = scheduler.save();
        let save: Result<Save, LoadError> = Save::from_bytes(&save?.to_bytes());
        let mismatches: Result<Vec<Mismatch>, LoadError> = scheduler.load(&save?);
        assert_eq!(
            (mismatches?.len(), scheduler.tick_with(&mut 1).failed),
            (0, 0)
        );
    }
    assert_eq!(scheduler.live(), 0);
    Ok(())
}

#[test]
fn the_types_have_their_traits() {
    fn is_shared<T: Clone + Debug + Send + Sync>() {}
    fn is_error<T: Error + Send + Sync + 'static>() {}
    fn is_shown<T: Display + Debug>() {}
    fn is_sync<T: Sync>() {}
    fn is_data<T: Serialize + DeserializeOwned>() {}
    is_shared::<Save>();
    is_error::<SaveError>();
    is_error::<LoadError>();
    is_shown::<Mismatch>();
    is_sync::<Script<std::rc::Rc<()>>>();
    is_data::<(Save, Beat, TimedOut, Winner<u8, ()>)>();
}

#[track_caller]
fn assert_form<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T, form: Value) {
    assert_eq!(serde_json::to_value(&value).unwrap(), form);
    assert_eq!(serde_json::from_value::<T>(form).unwrap(), value);
}

#[test]
fn values_have_their_serde_forms() {
    let rig = Rig::plain();
    assert_form(rig.scheduler.task("a").start(ticker, 'A'), json!(1));
    assert_form([Clock::MAIN, rig.scheduler.add_clock()], json!([0, 1]));
    assert_form(Owner::new(u64::MAX), json!(u64::MAX));
    assert_form(Priority::LOW, json!(-64));
    assert_form(Span::from(3), json!({"ticks": 3}));
    assert_form(Span::from(ms(2)), json!({"nanos": 2_000_000}));
    assert_form(Span::from(Duration::MAX), json!({"nanos": u64::MAX}));
    assert_form(Winner::<u8, u8>::Second(1), json!({"Second": 1}));
}

#[test]
fn a_save_fits_in_the_game_s_own_file_as_its_bytes() {
    let rig = Rig::plain();
    rig.scheduler.task("a").start(ticker, 'A');
    let mut file = serde_json::to_value(rig.save()).unwrap();
    assert_eq!(file, json!(rig.bytes()));
    assert_eq!(
        serde_json::from_value::<Save>(file.clone())
            .unwrap()
            .to_bytes(),
        rig.bytes()
    );
    file[9] = json!(99);
    assert!(serde_json::from_value::<Save>(file).is_err());
}

#[test]
fn repeat_can_be_wrapped() {
    async fn rounds<R: cotick::save::Round>(s: &S, round: impl AsyncFn() -> R + Sync) -> R::Output {
        s.repeat("rounds", (), async |_| round().await).await
    }

    let script = async |s: S, ()| {
        let seven = rounds(&s, async || std::ops::ControlFlow::Break(7)).await;
        say(&s, seven);
    };
    expect(script, 1, "1:7");
}
