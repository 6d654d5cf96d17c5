//! The checks on a callback's signature.

use crate::buffer::ByteBuf;
use crate::pipeline::Outcome;
use crate::{Error, Result};

/// The type of a callback's parameter, which is given a `T`.
#[diagnostic::on_unimplemented(
    message = "this parameter must be `{T}`, not `{Self}`",
    label = "change this to `{T}`"
)]
pub trait Parameter<T> {
    /// The value as the parameter.
    fn pass(value: T) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T> Parameter<T> for T {
    #[inline(always)]
    fn pass(value: T) -> T {
        value
    }
}

#[diagnostic::do_not_recommend]
impl<'a, T> Parameter<&'a mut T> for &'a T {
    #[inline(always)]
    fn pass(value: &'a mut T) -> Self {
        value
    }
}

/// What a callback returned, as a result.
#[inline(always)]
pub fn outcome(returned: impl Outcome) -> Result<()> {
    returned.into_result()
}

/// What a decoder that fires `F` may return.
#[diagnostic::on_unimplemented(
    message = "a decoder that fires `{F}` cannot return `{Self}`",
    label = "change this to `Result<Option<{F}>>`",
    note = "the item may be anything that is `Into<{F}>`, and the error any `std::error::Error + Send + Sync`"
)]
pub trait Decoded<F> {
    /// The item and the error, converted.
    fn convert(self) -> Result<Option<F>>;
}

#[diagnostic::do_not_recommend]
impl<F, T: Into<F>, E: Into<Error>> Decoded<F> for Result<Option<T>, E> {
    #[inline(always)]
    fn convert(self) -> Result<Option<F>> {
        match self {
            Ok(Some(item)) => Ok(Some(item.into())),
            Ok(None) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

/// What a decoder returned, as a result.
#[inline(always)]
pub fn decoded<F>(returned: impl Decoded<F>) -> Result<Option<F>> {
    returned.convert()
}

/// What a handler with `encode` may write.
#[diagnostic::on_unimplemented(
    message = "`encode` makes bytes, so this handler cannot write `{Self}`",
    label = "not `From<ByteBuf>`",
    note = "remove `writes = {Self}`, or use a `write` callback in place of `encode`"
)]
pub trait Encoded: From<ByteBuf> {}

#[diagnostic::do_not_recommend]
impl<T: From<ByteBuf>> Encoded for T {}

/// Compiles only if an encoder may write `W`.
#[inline(always)]
pub fn check_encoded<W: Encoded>() {}
