//! `pipeline!` and `switch!`. They hand `$crate` to the procedural macro, so the crate can be renamed.

/// Lists stages from the socket inward, and checks at compile time that neighbours fit both ways.
///
/// The value is itself a stage, so pipelines nest and functions return them.
///
/// | Stage | Meaning |
/// |---|---|
/// | `Shout` | any expression that gives a handler or a pipeline |
/// | `frames: codec`, `"frame-codec": codec` | a stage with a name, for logs and look-ups |
/// | `if a { X } else { Y }`, `match` | one of several, which agree on their message types |
/// | `if a { X }`, an `Option`, an arm that is `None` or `{}` | a stage that may be absent |
/// | `Slot::<X>::empty()` | a place to fill later |
/// | `switch![..]` | last: the stages that `ctx.switch_to` replaces |
/// | `#[cfg(..)] X` | a stage that may be compiled out |
///
/// A stage that may be absent fires what it reads and writes what it accepts.
///
/// ```
/// use netwright::prelude::*;
///
/// struct Upper;
///
/// #[handler]
/// impl Upper {
///     fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
///         ctx.fire_channel_read(bytes.to_ascii_uppercase().into());
///     }
/// }
///
/// struct Echo;
///
/// #[handler(writes = ByteBuf)]
/// impl Echo {
///     fn channel_read(&mut self, ctx: &mut Context<Self>, bytes: ByteBuf) {
///         ctx.write_and_flush(bytes);
///     }
/// }
///
/// fn echo(loud: bool) -> impl Pipeline {
///     pipeline![if loud { Upper }, reply: Echo]
/// }
///
/// assert_eq!(echo(true).describe().names(), ["Upper", "reply"]);
/// ```
#[macro_export]
macro_rules! pipeline {
    ($($stages:tt)*) => {
        $crate::__private::stages!($crate false $($stages)*)
    };
}

/// Lists the stages that `ctx.switch_to` can replace with another protocol's.
///
/// It takes what [`pipeline!`] takes, reads and writes `ByteBuf`, and is the last stage of its pipeline.
/// A stage that follows it from outside a nested pipeline is refused too, though only by a full build:
///
/// ```compile_fail,E0080
/// use netwright::codec::LineCodec;
/// use netwright::prelude::*;
///
/// struct Observer;
///
/// #[handler]
/// impl Observer {}
///
/// let inner = pipeline![Observer, switch![LineCodec::new(80)]];
/// EmbeddedChannel::new(pipeline![inner, Observer]);
/// ```
#[macro_export]
macro_rules! switch {
    ($($stages:tt)*) => {
        $crate::__private::stages!($crate true $($stages)*)
    };
}
