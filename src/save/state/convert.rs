//! Converts ids, calls and failures to their stored forms, and back.

use crate::core::inbox::Mail;
use crate::core::undos::EndedTask;
use crate::core::{Action, Core};
use crate::image::{Call, Control, EndedImage, FailureImage, Target, Who};
use crate::time::{Span, factor};
use crate::values::{Clock, Failure, Identity, Message, Name, Owner, Site, TargetKind};

pub(super) fn clock_id(core: &Core, number: u64) -> Clock {
    Clock::numbered(number, core.inbox().id_space())
}

pub(super) fn target_of(core: &Core, saved: Target) -> TargetKind {
    match saved {
        Target::Task(number) => TargetKind::Task(core.task_id(number)),
        Target::Owner(number) => TargetKind::Owner(Owner::new(number)),
        Target::Clock(number) => TargetKind::Clock(clock_id(core, number)),
    }
}

/// `None` for an id from outside this scheduler's id space.
pub(super) fn saved_target(core: &Core, target: TargetKind) -> Option<Target> {
    let saved = match target {
        TargetKind::Task(task) => Target::Task(task.number),
        TargetKind::Owner(owner) => Target::Owner(owner.get()),
        TargetKind::Clock(clock) => Target::Clock(clock.number),
    };
    (target_of(core, saved) == target).then_some(saved)
}

pub(super) fn mail_of(core: &Core, call: Call) -> Mail {
    match call {
        Call::Notify(topic) => Mail::Notify(topic),
        Call::Control {
            target,
            control,
            before,
        } => Mail::Call {
            target: target_of(core, target),
            action: match control {
                Control::Cancel => Action::Cancel,
                Control::Paused(is_paused) => Action::SetPaused(is_paused),
                Control::Speed(speed) => Action::SetSpeed(speed),
                Control::Skipping(is_skipping) => Action::SetSkipping(is_skipping),
            },
            before,
        },
    }
}

/// `None` for a wake, and for a call whose target cannot be in this save.
pub(super) fn saved_call(core: &Core, mail: &Mail) -> Option<Call> {
    Some(match *mail {
        Mail::Wake(_) => return None,
        Mail::Notify(topic) => Call::Notify(topic),
        Mail::Call {
            target,
            action,
            before,
        } => Call::Control {
            target: saved_target(core, target)?,
            control: match action {
                Action::Cancel => Control::Cancel,
                Action::SetPaused(is_paused) => Control::Paused(is_paused),
                Action::SetSpeed(speed) => Control::Speed(factor(speed)),
                Action::SetSkipping(is_skipping) => Control::Skipping(is_skipping),
            },
            before,
        },
    })
}

pub(super) fn saved_ended(ended: EndedTask) -> EndedImage {
    EndedImage {
        task: ended.id.number,
        now: ended.now,
        clock: ended.clock.number,
    }
}

pub(in crate::save) fn ended_of(core: &Core, saved: EndedImage) -> EndedTask {
    EndedTask {
        id: core.task_id(saved.task),
        now: saved.now,
        clock: clock_id(core, saved.clock),
        is_unsaved: false,
    }
}

pub(in crate::save) fn identity_of(core: &Core, who: &Who, site: Site) -> Identity {
    Identity {
        task: core.task_id(who.number),
        name: Name::Shared((*who.name).into()),
        owner: who.owner.map(Owner::new),
        site,
    }
}

pub(super) fn failure_of(identity: Identity, saved: &FailureImage) -> Failure {
    let message = Message::of_parts(&saved.message, &saved.causes);
    Failure {
        attempt: saved.attempt,
        retry_in: saved.retry_in.map(|(unit, delay)| Span::of(unit, delay)),
        ..Failure::new(identity, message, saved.is_panic)
    }
}

pub(super) fn saved_failure(who: Who, failure: &Failure) -> FailureImage {
    FailureImage {
        who,
        message: failure.message().into(),
        causes: failure.message.layers()[failure.message().len()..].into(),
        is_panic: failure.is_panic,
        attempt: failure.attempt,
        retry_in: failure.retry_in.map(Span::measure),
    }
}
