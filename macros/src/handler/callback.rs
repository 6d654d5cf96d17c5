//! One callback: what its signature says, and what can be wrong with it.

use super::Errors;
use super::table::{KINDS, Kind, Param};
use crate::syntax::closest;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, FnArg, GenericArgument, GenericParam, ImplItemFn, Lifetime, PathArguments, ReceiverKind, Result,
    ReturnType, Safety, Signature, Type, TypeImplTrait, TypeReference, parse_quote,
};

pub(super) struct Callback {
    pub(super) kind: &'static Kind,
    pub(super) sig: Signature,
    /// Marked `#[skip]`.
    pub(super) skipped: bool,
}

impl Callback {
    /// Reads a method, and readies it to be emitted. Gives `None` if it is not a sound callback.
    pub(super) fn take(function: &mut ImplItemFn, errors: &mut Errors) -> Option<Self> {
        let skipped = function.attrs.extract_if(.., |attr| attr.path().is_ident("skip")).count() > 0;
        // `Context<Self>` is the documented spelling, so it must not trip `elided_lifetimes_in_paths`.
        if let Some(FnArg::Typed(context)) = function.sig.inputs.iter_mut().nth(1) {
            name_context_lifetime(&mut context.ty);
        }
        let checked = kind_of(&function.sig).and_then(|kind| check(kind, &function.sig).map(|()| kind));
        let callback = checked.map(|kind| Self { kind, sig: function.sig.clone(), skipped });
        if skipped {
            function.attrs.push(parse_quote!(#[allow(dead_code)]));
        }
        if !function.attrs.iter().any(|attr| attr.path().is_ident("inline")) {
            function.attrs.push(parse_quote!(#[inline]));
        }
        callback.map_err(|error| errors.push(error)).ok()
    }

    /// Each parameter after `self`, with its type as written.
    pub(super) fn params(&self) -> impl Iterator<Item = (Param, &Type)> {
        params(self.kind, &self.sig)
    }

    pub(super) fn message(&self) -> Option<&Type> {
        self.params().find_map(|(param, ty)| (param == Param::Message).then_some(ty))
    }

    /// The `T` of `Result<Option<T>>`.
    pub(super) fn decoded(&self) -> Option<&Type> {
        let ReturnType::Type(_, output) = &self.sig.output else { return None };
        let (_, option) = first_argument(output)?;
        first_argument(option).and_then(|(name, item)| (name == "Option").then_some(item))
    }
}

fn params<'a>(kind: &'static Kind, sig: &'a Signature) -> impl Iterator<Item = (Param, &'a Type)> {
    kind.params().zip(sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(&*typed.ty),
        FnArg::Receiver(_) => None,
    }))
}

fn kind_of(sig: &Signature) -> Result<&'static Kind> {
    let name = sig.ident.unraw().to_string();
    Kind::named(&name).ok_or_else(|| {
        // Only a method that takes a context can have been meant as a callback.
        let meant = closest(&name, KINDS.iter().map(|kind| kind.name)).filter(|_| sig.inputs.len() > 1);
        let advice = match meant {
            Some(meant) => format!("did you mean `{meant}`? (Other methods go in a second `impl` block.)"),
            None => "move it to a second `impl` block, without `#[handler]`".to_owned(),
        };
        Error::new_spanned(&sig.ident, format!("`{name}` is not a callback; {advice}"))
    })
}

fn check(kind: &'static Kind, sig: &Signature) -> Result<()> {
    let refuse = |tokens: &dyn ToTokens, message: &str| Err(Error::new_spanned(tokens, message));
    let expected = |problem: &str| format!("{problem}; write `{}`", kind.signature());
    if let Some(token) = &sig.asyncness {
        return refuse(
            token,
            "a callback cannot be `async`, as it runs on the event loop; answer requests with a stage made by \
             `service::AsyncHandler::new(|request| async { .. })`, or await inside \
             `ctx.spawn(future, |this, ctx, output| ..)`",
        );
    }
    if let Safety::Unsafe(token) = &sig.safety {
        return refuse(token, "a callback cannot be `unsafe`; put an `unsafe` block inside it");
    }
    if let Some(param) = sig.generics.params.iter().find(|param| !matches!(param, GenericParam::Lifetime(_)))
    {
        return refuse(param, GENERIC);
    }
    match sig.receiver() {
        Some(receiver) if !matches!(receiver.kind, ReceiverKind::Value) => {}
        Some(receiver) => return refuse(receiver, &expected("a callback borrows its handler")),
        None => return refuse(&sig.ident, &expected("a callback takes `&mut self` first")),
    }
    let count = kind.params().count() + 1;
    if let Some(extra) = sig.inputs.iter().nth(count) {
        let hint = match kind.name {
            "read" => ", or name it `channel_read` to receive messages",
            _ => "",
        };
        return refuse(extra, &(expected(&format!("`{}` has no such parameter", kind.name)) + hint));
    }
    if sig.inputs.len() < count {
        return refuse(&sig.ident, &expected(&format!("`{}` is missing a parameter", kind.name)));
    }
    if let Some((_, Type::Path(context))) = params(kind, sig).next() {
        return refuse(context, &expected("the context comes first, by reference"));
    }
    params(kind, sig).try_for_each(|(param, ty)| {
        let mut unnameable = Unnameable { owned: param == Param::Message, found: Ok(()) };
        unnameable.visit_type_mut(&mut ty.clone());
        unnameable.found
    })
}

const GENERIC: &str = "a callback cannot be generic; make the handler generic, as in `impl<T> MyHandler<T>`";

/// Finds the parts of a parameter's type that cannot stand outside its function.
struct Unnameable {
    /// Whether borrows count.
    owned: bool,
    found: Result<()>,
}

impl Unnameable {
    fn borrowed(&mut self, tokens: &impl ToTokens) {
        if self.owned {
            let message = "a message is passed by value and cannot borrow; take an owned type, such as \
                           `ByteBuf` or `Text`";
            self.found = Err(Error::new_spanned(tokens, message));
        }
    }
}

impl VisitMut for Unnameable {
    fn visit_type_impl_trait_mut(&mut self, ty: &mut TypeImplTrait) {
        self.found = Err(Error::new_spanned(ty, GENERIC));
    }

    fn visit_type_reference_mut(&mut self, ty: &mut TypeReference) {
        match &ty.lifetime {
            Some(lifetime) if lifetime.ident == "static" => visit_mut::visit_type_reference_mut(self, ty),
            _ => self.borrowed(ty),
        }
    }

    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident != "static" {
            self.borrowed(lifetime);
        }
    }

    // `fn(&str)` and `dyn Fn(&str)` borrow nothing themselves.
    fn visit_type_fn_ptr_mut(&mut self, _: &mut syn::TypeFnPtr) {}
    fn visit_trait_bound_mut(&mut self, _: &mut syn::TraitBound) {}
}

/// `("Name", T)` for `path::Name<T, ..>`.
fn first_argument(ty: &Type) -> Option<(&syn::Ident, &Type)> {
    let segment = match ty {
        Type::Group(group) => return first_argument(&group.elem),
        Type::Path(path) => path.path.segments.last()?,
        _ => return None,
    };
    let PathArguments::AngleBracketed(arguments) = &segment.arguments else { return None };
    let GenericArgument::Type(first) = arguments.args.first()? else { return None };
    Some((&segment.ident, first))
}

fn name_context_lifetime(ty: &mut Type) {
    if let Type::Reference(reference) = ty
        && let Type::Path(path) = &mut *reference.elem
        && let Some(segment) = path.path.segments.last_mut().filter(|segment| segment.ident == "Context")
        && let PathArguments::AngleBracketed(arguments) = &mut segment.arguments
        && matches!(arguments.args.first(), Some(GenericArgument::Type(_)))
    {
        arguments.args.insert(0, parse_quote!('_));
    }
}
