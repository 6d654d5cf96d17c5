//! A pipeline's account of itself.

use super::SkipFlags;
use std::any::type_name;
use std::fmt;

/// The handlers of a pipeline, from the socket inward. It prints one per line.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Description(Vec<StageInfo>);

/// One handler of a [`Description`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StageInfo {
    /// The name that it was given, or else its type's.
    pub name: String,
    /// Its type.
    pub handler: String,
    /// What it reads from the socket's side.
    pub reads: String,
    /// What it fires onward.
    pub fires: String,
    /// What it accepts from the tail's side.
    pub accepts: String,
    /// What it writes toward the socket.
    pub writes: String,
    /// The callbacks that it leaves out.
    pub skip: SkipFlags,
    /// False for an empty slot, or a handler that has removed itself.
    pub present: bool,
}

impl Description {
    pub(crate) fn new(stages: Vec<StageInfo>) -> Self {
        Self(stages)
    }

    /// Every handler, absent ones too.
    pub fn stages(&self) -> &[StageInfo] {
        &self.0
    }

    /// The names of the handlers that are present.
    pub fn names(&self) -> Vec<&str> {
        self.0.iter().filter(|stage| stage.present).map(|stage| &*stage.name).collect()
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|stage| writeln!(f, "{stage}"))
    }
}

impl fmt::Display for StageInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, handler, reads, fires, accepts, writes, .. } = self;
        let absent = if self.present { "" } else { " (absent)" };
        write!(f, "{name}: {handler}{absent}, in {reads} -> {fires}, out {accepts} -> {writes}, skips all")?;
        for (i, (callback, _)) in self.skip.complement().iter_names().enumerate() {
            write!(f, "{} {callback}", if i == 0 { " but" } else { " |" })?;
        }
        Ok(())
    }
}

/// `Vec<Text>` for `alloc::vec::Vec<netwright::buffer::Text>`.
pub(crate) fn without_paths(name: &str) -> String {
    let words = name.split_inclusive(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
    words.filter_map(|word| word.rsplit("::").next()).collect()
}

pub(crate) fn short_name<T>() -> String {
    without_paths(type_name::<T>())
}

/// A type's own name, with no path and no parameters.
pub(crate) fn bare_name(name: &'static str) -> &'static str {
    let path = name.split('<').next().unwrap_or(name);
    path.rsplit("::").next().unwrap_or(path)
}
