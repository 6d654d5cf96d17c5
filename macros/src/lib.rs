//! The macros of Netwright. Depend on `netwright`, which re-exports them.
//!
//! They only rearrange syntax. Every rule about types is a trait bound in `netwright` itself.

#![forbid(unsafe_code)]

mod handler;
mod pipeline;
mod syntax;

use proc_macro::TokenStream;

/// Makes a type a handler, from an inherent `impl` that holds its callbacks.
///
/// It implements `Handler`, with the skip flags as a constant, and gives the type the context wrapper
/// that `pipeline!` holds it in. Callbacks that are absent, marked `#[skip]` or compiled out by `#[cfg]`
/// cost nothing. Put helper methods in a second `impl`.
///
/// # Callbacks
///
/// Each takes `&mut self` (or `&self`) and `ctx: &mut Context<Self>`, and returns `()` or `Result<()>`.
///
/// | Callback | Further parameters |
/// |---|---|
/// | `channel_read`, `write` | `msg: T` |
/// | `decode`, `decode_last` | `buf: &mut ByteBuf`, and it returns `Result<Option<T>>` |
/// | `encode` | `msg: T, out: &mut OutBuf` |
/// | `user_event_triggered`, `user_outbound_event` | `event: UserEvent` |
/// | `exception_caught` | `error: Error` |
/// | `bind`, `connect` | `addr: Address` |
/// | `write_file` | `region: FileRegion` |
/// | `channel_registered`, `channel_active`, `channel_read_complete`, `channel_writability_changed`, `channel_inactive`, `channel_unregistered` | none |
/// | `read`, `flush`, `shutdown_output`, `close`, `deregister`, `handler_added`, `handler_removed` | none |
///
/// # Options
///
/// | Option | Meaning |
/// |---|---|
/// | `fires = T` | What it fires onward. The default is what it reads, or what `decode` returns. |
/// | `writes = T` | What it writes toward the socket. The default is what it accepts, or `ByteBuf` for `encode`. |
/// | `self_limited` | `decode` bounds its own input, so the channel's cap on undecoded bytes is off. |
/// | `crate = path` | Where `netwright` is, when it is reached through another crate. |
///
/// A direction that the handler does not mention carries any type through.
#[proc_macro_attribute]
pub fn handler(options: TokenStream, item: TokenStream) -> TokenStream {
    handler::expand(options.into(), item.into()).into()
}

/// The body of `netwright::pipeline!`, which passes `$crate` first.
#[doc(hidden)]
#[proc_macro]
pub fn stages(input: TokenStream) -> TokenStream {
    pipeline::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
