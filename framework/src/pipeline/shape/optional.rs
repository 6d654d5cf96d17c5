//! Several stages that may be left out together. A single handler needs no such wrapper.

use super::parts::*;
use crate::pipeline::stage::bypass;

/// A stage or nothing. Whatever builds one requires reads = fires and accepts = writes.
pub struct Optional<S>(pub(crate) Option<S>);

macro_rules! if_present {
    ($optional:expr, $up:ident, |$stage:ident| $call:expr, $absent:expr) => {{
        let $up = &mut Erased($up);
        match &mut $optional.0 {
            Some($stage) => $call,
            None => $absent,
        }
    }};
}

impl<S: Stage> Stage for Optional<S> {
    type Reads = S::Reads;
    type Fires = S::Fires;
    type Accepts = S::Accepts;
    type Writes = S::Writes;
    type Optional = Self;

    fn optional(stage: Option<Self>) -> Self {
        Self(stage.and_then(|stage| stage.0))
    }

    fn set_name(&mut self, name: &'static &'static str) {
        self.0.iter_mut().for_each(|stage| stage.set_name(name));
    }

    fn list(&self, stages: &mut Vec<StageInfo>) {
        self.0.iter().for_each(|stage| stage.list(stages));
    }

    #[inline]
    fn is_direct(&self) -> bool {
        self.0.as_ref().is_none_or(S::is_direct)
    }

    fn find(&mut self, query: Query<'_>) -> Option<&mut dyn Any> {
        self.0.as_mut()?.find(query)
    }

    delegate_stage!(if_present);
}

prints_its_stages!([S: Stage] Optional<S>);
