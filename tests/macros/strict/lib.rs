//! A user who renames the dependency and turns on strict lints. The macros must add no warning.

#![forbid(unsafe_code)]
#![deny(
    warnings,
    absolute_paths_not_starting_with_crate,
    explicit_outlives_requirements,
    future_incompatible,
    let_underscore_drop,
    missing_debug_implementations,
    missing_docs,
    non_local_definitions,
    nonstandard_style,
    redundant_imports,
    redundant_lifetimes,
    rust_2018_idioms,
    single_use_lifetimes,
    trivial_casts,
    unreachable_pub,
    unused,
    unused_import_braces,
    unused_lifetimes,
    unused_qualifications,
    unused_results,
    clippy::all,
    clippy::pedantic,
    clippy::nursery,
    clippy::absolute_paths,
    clippy::allow_attributes,
    clippy::allow_attributes_without_reason,
    clippy::same_name_method,
    clippy::shadow_reuse,
    clippy::shadow_same,
    clippy::shadow_unrelated,
    clippy::unwrap_used
)]

use renamed_net::prelude::*;
use std::marker::PhantomData;

/// Turns each byte into a number, and back.
#[derive(Debug)]
pub struct Numbers;

#[handler(self_limited)]
impl Numbers {
    fn decode(&mut self, _: &mut Context<Self>, buf: &mut ByteBuf) -> Result<Option<u8>> {
        Ok((!buf.is_empty()).then(|| buf.get_u8()))
    }

    fn encode(&mut self, _: &mut Context<Self>, number: u8, out: &mut OutBuf) {
        out.put_u8(number);
    }

    #[cfg(debug_assertions)]
    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        ctx.fire_exception_caught(error);
    }

    #[skip]
    fn flush(&mut self, _: &mut Context<Self>) {}
}

/// Passes on any message.
#[derive(Debug)]
pub struct Pass<T>(PhantomData<T>);

#[handler]
impl<T> Pass<T> {
    fn channel_read(&mut self, ctx: &mut Context<Self>, msg: T) {
        ctx.fire_channel_read(msg);
    }
}

/// Answers each number with its double.
#[derive(Debug)]
pub struct Double;

use renamed_net as facade;

#[handler(writes = u8, crate = crate::facade)]
impl Double {
    fn channel_read(&self, ctx: &mut Context<Self>, number: u8) -> Result<()> {
        ctx.write_and_flush(number.wrapping_mul(2));
        Ok(())
    }
}

/// A pipeline of every shape.
#[must_use]
pub fn doubler(choice: Option<u8>) -> impl Pipeline<u8> {
    pipeline![
        Slot::<Pass<_>>::empty(),
        switch![
            numbers: Numbers,
            #[cfg(debug_assertions)]
            Pass(PhantomData),
            choice.map(|_| Pass(PhantomData)),
            if choice.is_some() { Pass(PhantomData) },
            match choice {
                Some(0) => Double,
                Some(_) => pipeline![Pass(PhantomData), Double],
                None => {
                    let double = Double;
                    pipeline![double]
                }
            },
        ],
    ]
}
