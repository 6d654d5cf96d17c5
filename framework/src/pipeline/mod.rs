//! Handlers, their contexts, and the shapes that pipelines are built from.
//!
//! [`#[handler]`](macro@crate::handler) makes a type a [`Handler`], whose callbacks act through a [`Context`].
//! [`pipeline!`](crate::pipeline!) joins handlers into a [`Stage`], from the socket inward. Each *reads* one
//! type from the socket's side and *fires* one onward, *accepts* one from the tail's side and *writes* one
//! toward the socket. To change a running pipeline, use a [`Slot`], a [`switch!`](crate::switch!) or a [`Chain`].

/// Marks functions on the path of every message. Forcing them inline fuses a pipeline into one loop;
/// debug builds leave that out, as it only slows the compiler there.
macro_rules! hot {
    ($($function:item)*) => {$(
        #[cfg_attr(not(debug_assertions), inline(always))]
        $function
    )*};
}

/// Makes a stage print as its description.
macro_rules! prints_its_stages {
    ([$($generics:tt)*] $stage:ty) => {
        impl<$($generics)*> std::fmt::Display for $stage {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(&$crate::pipeline::Stage::describe(self), f)
            }
        }

        impl<$($generics)*> std::fmt::Debug for $stage {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

mod context;
pub(crate) mod describe;
mod error;
pub(crate) mod event;
mod handler;
pub(crate) mod node;
pub(crate) mod op;
pub(crate) mod shape;
mod skip;
pub(crate) mod stage;
pub(crate) mod wiring;

pub use context::{Context, StageHandle};
pub use describe::{Description, StageInfo};
pub use error::PipelineError;
pub use event::{InputShutdown, ShuttingDown, UserEvent};
pub use handler::{Handler, IntoWritten, Nothing, Outcome};
pub use shape::{BoxedStage, Chain, Switch, UntypedSwitch};
pub use skip::SkipFlags;
pub use stage::{IntoStage, Pipeline, Stage};
pub use wiring::{FitsSocket, MayBeAbsent, Slot};
