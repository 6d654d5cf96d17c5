//! Turns a value listed in `pipeline![..]` into a stage.
//!
//! `Option` and `Slot` need an error of their own. So the macro calls `Listed::of(&value).stage(value)`,
//! and method lookup dereferences until it finds the `stage` for that kind of value.

use super::checks::{Holds, PassesThrough, Verdict};
use super::{Slot, Typed};
use crate::pipeline::{IntoStage, Stage};
use std::marker::PhantomData;
use std::ops::Deref;

/// A value that becomes stage `S`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a handler",
    label = "not a handler or a pipeline",
    note = "put `#[handler]` on the `impl` block that holds its callbacks",
    note = "a generic handler must also meet the bounds of that `impl`"
)]
pub trait Listable<S, R, F, A, W, V> {
    /// The value as a stage.
    fn list(self) -> S;
}

#[diagnostic::do_not_recommend]
impl<T, R: 'static, F: 'static, A: 'static, W: 'static> Listable<T::Stage, R, F, A, W, Holds> for T
where
    T: IntoStage<R, F, A, W>,
{
    #[inline]
    fn list(self) -> T::Stage {
        self.into_stage()
    }
}

/// Has no impl.
pub trait Unlistable {}

// The compiler commits to a lone impl before it checks its bounds, and would go on with a wrong `S`.
// A rival that never applies makes it check first.
#[diagnostic::do_not_recommend]
impl<T: Unlistable> Listable<T, (), (), (), (), ()> for T {
    fn list(self) -> T {
        self
    }
}

/// The first step of the lookup, which takes an `Option`.
pub struct Listed<T>(NotOption<T>);

/// The second step, which takes a `Slot`.
pub struct NotOption<T>(PhantomData<T>);

/// The last step, which takes anything else.
pub struct Present;

impl<T> Listed<T> {
    /// Starts the lookup for a value of this type.
    #[inline]
    pub fn of(_: &T) -> Self {
        Self(NotOption(PhantomData))
    }
}

impl<T> Deref for Listed<T> {
    type Target = NotOption<T>;

    #[inline]
    fn deref(&self) -> &NotOption<T> {
        &self.0
    }
}

impl<T> Deref for NotOption<T> {
    type Target = Present;

    #[inline]
    fn deref(&self) -> &Present {
        &Present
    }
}

impl<X> Listed<Option<X>> {
    /// Wraps a stage that may be absent.
    #[inline]
    pub fn stage<T, S, R, F, A, W, L, V>(&self, value: Option<T>) -> Typed<V::Ok<S::Optional>, R, F, A, W>
    where
        T: Listable<S, R, F, A, W, L>,
        S: Stage + PassesThrough<R, F, A, W, V>,
        V: Verdict,
    {
        Typed::new(V::ok(S::optional(value.map(T::list))))
    }
}

impl<X> NotOption<Slot<X>> {
    /// Wraps a slot.
    #[inline]
    pub fn stage<T, S, R, F, A, W, L, V>(&self, slot: Slot<T>) -> Typed<V::Ok<S::Optional>, R, F, A, W>
    where
        T: Listable<S, R, F, A, W, L>,
        S: Stage + PassesThrough<R, F, A, W, V>,
        V: Verdict,
    {
        Listed::of(&slot.0).stage::<T, S, R, F, A, W, L, V>(slot.0)
    }
}

impl Present {
    /// Wraps a handler, or passes a stage through.
    #[inline]
    pub fn stage<T: Listable<S, R, F, A, W, L>, S, R, F, A, W, L>(&self, value: T) -> Typed<S, R, F, A, W> {
        Typed::new(value.list())
    }
}
