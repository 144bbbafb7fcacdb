//! The *catalog*: the scripts and undos that were registered on the scheduler's builder.
//!
//! Invariant: no two scripts have the same name up to the `@`, and no two undos have the same name.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;

use super::body::Tripwire;
use super::value::Error;
use crate::core::{Config, Core, Registered, ScriptTypes};
use crate::image::Who;
use crate::values::{Identity, Message, Owner, Site};

/// A script's future. Its output is the failure message, if the script returned an `Err`.
pub(super) type ScriptFuture = Pin<Box<dyn Future<Output = Option<Box<Message>>>>>;

/// Makes a script's future from its encoded argument, without running any of the script.
type Make = dyn Fn(&[u8]) -> Result<ScriptFuture, Error>;

/// Decodes an undo's argument, and runs the undo if it is given a core.
type Run = dyn Fn(Option<&Rc<Core>>, &[u8]) -> Result<(), Error>;

pub(super) struct ScriptEntry {
    pub name: Box<str>,
    pub site: Site,
    pub make: Box<Make>,
}

pub(super) struct UndoEntry {
    pub name: Box<str>,
    pub function: TypeId,
    pub run: Box<Run>,
}

#[derive(Default)]
pub(super) struct Catalog {
    pub scripts: Vec<ScriptEntry>,
    pub undos: Vec<UndoEntry>,
    pub tripwire: RefCell<Tripwire>,
    /// Scratch space for encoding journals.
    pub buffer: RefCell<Vec<u8>>,
}

/// A name or a label without its revision: the part before the first `@`.
pub(super) fn stem(name: &[u8]) -> &[u8] {
    name.split(|&byte| byte == b'@').next().unwrap_or(name)
}

impl Catalog {
    /// The scheduler's catalog, which is empty if nothing was registered.
    pub fn of(core: &Core) -> Rc<Self> {
        let kept = (core.config().registered.as_ref()).map(|it| it.catalog.clone());
        kept.map_or_else(Rc::default, |it| it.downcast().expect("it is a catalog"))
    }

    /// The catalog that a builder is filling, and the types of its scripts' functions.
    pub fn being_built(config: &mut Config) -> (&mut Self, &mut ScriptTypes) {
        let Registered { types, catalog } = &mut **config.registered.get_or_insert_with(|| {
            Box::new(Registered {
                types: ScriptTypes::default(),
                catalog: Rc::new(Self::default()),
            })
        });
        let catalog = Rc::get_mut(catalog).and_then(<dyn Any>::downcast_mut);
        (catalog.expect("only its builder has it"), types)
    }

    /// The index of the script with this name, in any revision.
    pub fn script(&self, name: &str) -> Option<usize> {
        let is_it = |script: &ScriptEntry| stem(script.name.as_bytes()) == stem(name.as_bytes());
        let exact = self.scripts.iter().position(|it| *it.name == *name);
        exact.or_else(|| self.scripts.iter().position(is_it))
    }

    pub fn undo(&self, name: &[u8]) -> Option<usize> {
        (self.undos.iter()).position(|undo| undo.name.as_bytes() == name)
    }

    /// Describes a task for a save. The task's site tells which script it runs: it is the site of the registration.
    pub fn who(&self, task: &Identity) -> Who {
        let script = (self.scripts.iter()).find(|script| std::ptr::eq(script.site, task.site));
        Who {
            number: task.task.number,
            name: (*task.name).into(),
            owner: task.owner.map(Owner::get),
            script: script.map(|script| script.name.clone()),
        }
    }

    pub fn site_of(&self, who: &Who) -> Option<Site> {
        Some(self.scripts[self.script(who.script.as_ref()?)?].site)
    }
}
