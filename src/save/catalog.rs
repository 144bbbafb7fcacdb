//! The scripts and undos that a scheduler was built with, by name and by the types of their functions.
//!
//! Invariant: no two scripts have one name up to its `@`, and no two undos have one name.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;

use super::body::Tripwire;
use super::value::Error;
use crate::core::{Config, Core, Registered, ScriptTypes};
use crate::image::Who;
use crate::values::{Identity, Message, Owner, Site};

/// It gives the message of a failure.
pub(super) type ScriptFuture = Pin<Box<dyn Future<Output = Option<Box<Message>>>>>;

/// Makes a script's future from its argument, and runs none of it.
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
    /// What scripts are polled with.
    pub tripwire: RefCell<Tripwire>,
    /// For encoding journals.
    pub buffer: RefCell<Vec<u8>>,
}

/// A name or a label, without its revision.
pub(super) fn stem(name: &[u8]) -> &[u8] {
    name.split(|&byte| byte == b'@').next().unwrap_or(name)
}

impl Catalog {
    /// A scheduler that was built with nothing registered has an empty one.
    pub fn of(core: &Core) -> Rc<Self> {
        let kept = (core.config().registered.as_ref()).map(|it| it.catalog.clone());
        kept.map_or_else(Rc::default, |it| it.downcast().expect("it is a catalog"))
    }

    /// The one that a builder is filling, and the types of its scripts' functions.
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

    /// The script of this name, in any revision.
    pub fn script(&self, name: &str) -> Option<usize> {
        let is_it = |script: &ScriptEntry| stem(script.name.as_bytes()) == stem(name.as_bytes());
        let exact = self.scripts.iter().position(|it| *it.name == *name);
        exact.or_else(|| self.scripts.iter().position(is_it))
    }

    pub fn undo(&self, name: &[u8]) -> Option<usize> {
        (self.undos.iter()).position(|undo| undo.name.as_bytes() == name)
    }

    /// A script's tasks have its registration for their site.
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
