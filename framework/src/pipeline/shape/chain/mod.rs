//! A named list of boxed stages.

mod entries;
mod running;

use super::BoxedStage;
use crate::Result;
use crate::buffer::ByteBuf;
use crate::executor::sync::unpoisoned;
use crate::pipeline::node::Node;
use crate::pipeline::{Handler, IntoStage, Nothing, PipelineError, SkipFlags, Stage};
use entries::{Edit, Edits, Entries};
use running::Running;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

/// A list of named stages that can be edited while the channel runs: for plug-ins.
///
/// Each stage reads and fires `I`, and accepts and writes `O`, so any of them can be left out. Edit it
/// before use, from a later stage through `ctx.get::<Chain<I, O>>()`, or from anywhere (its own stages
/// included) through `later::<Chain<I, O>>`. The next write or message sees the change.
///
/// A new stage gets `handler_added`, then `channel_active` if the channel is. What a removed stage had
/// fired, and then its unread bytes, go to the stage after it.
///
/// A name of `None` makes one from the stage's type: `Logger#0`, `Logger#1`. The first 4,096 distinct
/// names in a process (of up to 256 bytes) also name their stage in logs, descriptions and `get_named`.
/// Others work in the chain alone, and the stage goes by its type's name elsewhere.
///
/// ```
/// use netwright::{codec::LineCodec, prelude::*};
///
/// struct Shout;
///
/// #[handler]
/// impl Shout {
///     fn channel_read(&mut self, ctx: &mut Context<Self>, line: Text) {
///         ctx.fire_channel_read(line.to_uppercase().into());
///     }
/// }
///
/// let mut plugins = Chain::<Text>::new();
/// plugins.add_last("shout", Shout)?;
/// let channel = EmbeddedChannel::new(pipeline![LineCodec::new(80), plugins]);
/// channel.write_inbound("a\n");
/// channel.channel().later(|plugins: &mut Chain<Text>, _| plugins.remove("shout").unwrap());
/// channel.write_inbound("b\n");
/// assert_eq!(channel.drain_inbound(), ["A", "b"]);
/// # Ok::<(), Error>(())
/// ```
pub struct Chain<I = ByteBuf, O = I> {
    /// As they will be once the edits are made.
    names: Vec<String>,
    edits: Edits<I, O>,
}

impl<I: 'static, O: 'static> Chain<I, O> {
    /// An empty chain, which passes everything through.
    pub fn new() -> Self {
        Self { names: Vec::new(), edits: Edits::default() }
    }

    /// The names of its stages, from the socket inward.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Adds a stage at the socket's end, and returns its name. Fails if the name is in use.
    pub fn add_first<'n>(
        &mut self,
        name: impl Into<Option<&'n str>>,
        stage: impl IntoStage<I, I, O, O>,
    ) -> Result<String> {
        self.put(0, false, name.into(), stage.boxed())
    }

    /// Adds a stage at the tail's end, and returns its name. Fails if the name is in use.
    pub fn add_last<'n>(
        &mut self,
        name: impl Into<Option<&'n str>>,
        stage: impl IntoStage<I, I, O, O>,
    ) -> Result<String> {
        self.put(self.names.len(), false, name.into(), stage.boxed())
    }

    /// Adds a stage on the socket's side of `base`. Fails if there is no `base`, or the name is in use.
    pub fn add_before<'n>(
        &mut self,
        base: &str,
        name: impl Into<Option<&'n str>>,
        stage: impl IntoStage<I, I, O, O>,
    ) -> Result<String> {
        self.put(self.position(base)?, false, name.into(), stage.boxed())
    }

    /// Adds a stage on the tail's side of `base`. Fails if there is no `base`, or the name is in use.
    pub fn add_after<'n>(
        &mut self,
        base: &str,
        name: impl Into<Option<&'n str>>,
        stage: impl IntoStage<I, I, O, O>,
    ) -> Result<String> {
        self.put(self.position(base)? + 1, false, name.into(), stage.boxed())
    }

    /// Puts a stage in the place of `old`, whose name it may take.
    ///
    /// Its `handler_added` comes before the old one's `handler_removed`, and it gets whatever the old one
    /// still fires or writes.
    pub fn replace<'n>(
        &mut self,
        old: &str,
        name: impl Into<Option<&'n str>>,
        stage: impl IntoStage<I, I, O, O>,
    ) -> Result<String> {
        self.put(self.position(old)?, true, name.into(), stage.boxed())
    }

    /// Takes a stage out. Fails if there is none of that name.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.remove_at(self.position(name)?);
        Ok(())
    }

    fn remove_at(&mut self, at: usize) {
        self.names.remove(at);
        self.edits.borrow_mut().push_back(Edit { at, remove: true, add: None });
    }

    fn position(&self, name: &str) -> Result<usize> {
        let found = self.names.iter().position(|known| known == name);
        found.ok_or_else(|| PipelineError::NoSuchStage(name.to_owned()).into())
    }

    fn put(
        &mut self,
        at: usize,
        remove: bool,
        name: Option<&str>,
        mut stage: BoxedStage<I, I, O, O>,
    ) -> Result<String> {
        let replaced = at..at + usize::from(remove);
        let is_free = |name: &str| (0..).zip(&self.names).all(|(i, n)| n != name || replaced.contains(&i));
        let name = match name {
            Some(name) if is_free(name) => name.to_owned(),
            Some(name) => return Err(PipelineError::DuplicateName(name.to_owned()).into()),
            None => {
                let description = stage.describe();
                let base = description.stages().first().map_or("Stage", |first| &first.name);
                let free = (0..).map(|n| format!("{base}#{n}")).find(|name| is_free(name));
                free.expect("a chain has fewer stages than there are numbers")
            }
        };
        if let Some(name) = intern(&name) {
            Stage::set_name(&mut stage, name);
        }
        self.names.splice(replaced, [name.clone()]);
        self.edits.borrow_mut().push_back(Edit { at, remove, add: Some(stage) });
        Ok(name)
    }
}

/// A stage's name is one word, and outlives the channel in errors and logs. So only so many are kept.
fn intern(name: &str) -> Option<&'static &'static str> {
    const MAX_NAMES: usize = 4096;
    const MAX_LENGTH: usize = 256;
    static NAMES: Mutex<BTreeMap<&str, &&str>> = Mutex::new(BTreeMap::new());
    let mut names = unpoisoned(NAMES.lock());
    if let Some(&known) = names.get(name) {
        return Some(known);
    }
    if names.len() >= MAX_NAMES || name.len() > MAX_LENGTH {
        return None;
    }
    let leaked: &'static &'static str = Box::leak(Box::new(&*name.to_owned().leak()));
    names.insert(leaked, leaked);
    Some(leaked)
}

impl<I: 'static, O: 'static> Default for Chain<I, O> {
    fn default() -> Self {
        Self::new()
    }
}

impl<I, O> fmt::Debug for Chain<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Chain").field(&self.names).finish()
    }
}

/// It has no callbacks. Being a handler is what lets `get` and `later` find it.
impl<I: 'static, O: 'static> Handler for Chain<I, O> {
    type Reads = Nothing;
    type Fires = Nothing;
    type Accepts = Nothing;
    type Writes = Nothing;

    const SKIP: SkipFlags = SkipFlags::all();
}

#[diagnostic::do_not_recommend]
impl<I: 'static, O: 'static> IntoStage<I, I, O, O> for Chain<I, O> {
    type Stage = Running<I, O>;

    fn into_stage(self) -> Self::Stage {
        Running { entries: Entries::new(self.edits.clone()), editor: Node::new(self) }
    }
}
