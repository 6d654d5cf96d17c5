//! The code that `#[handler]` generates.

use super::callback::Callback;
use super::model::{Direction, Model};
use super::table::Param;
use crate::syntax::Extent;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{Error, GenericParam, Generics, Lifetime, ReturnType, parse_quote};

pub(super) fn handler(model: &Model) -> TokenStream {
    let item = &model.item;
    let (handler, wrapper) = (handler_impl(model), wrapper_impls(model));
    quote! {
        // A callback's signature is not its author's choice.
        #[allow(
            clippy::unused_self,
            clippy::needless_pass_by_value,
            clippy::needless_pass_by_ref_mut,
            clippy::trivially_copy_pass_by_ref,
            clippy::boxed_local,
            clippy::missing_const_for_fn,
            clippy::unnecessary_wraps
        )]
        #item
        #handler
        #wrapper
    }
}

fn handler_impl(model: &Model) -> TokenStream {
    let Model { item, private, callbacks, self_limited, .. } = model;
    let (generics, _, bounds) = item.generics.split_for_impl();
    let self_ty = &item.self_ty;
    let types = |direction: &Direction| match direction {
        Direction::Typed { takes, gives, .. } => (quote!(#takes), quote!(#gives)),
        Direction::Relay => (quote!(#private::Nothing), quote!(#private::Nothing)),
    };
    let ((reads, fires), (accepts, writes)) = (types(&model.inbound), types(&model.outbound));
    // The compiler reports nothing more about a type with an error in it, wherever the handler is used.
    let reads =
        model.mistake.as_ref().map(Error::to_compile_error).map_or(reads, |error| quote!([(); #error]));
    let flags = callbacks.iter().map(|callback| format_ident!("{}", callback.kind.flag()));
    let shims = callbacks.iter().map(|callback| shim(callback, model));
    quote! {
        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl #generics #private::Handler for #self_ty #bounds {
            type Reads = #reads;
            type Fires = #fires;
            type Accepts = #accepts;
            type Writes = #writes;
            const SKIP: #private::SkipFlags =
                #private::SkipFlags::all() #(.difference(#private::SkipFlags::#flags))*;
            const SELF_LIMITED: bool = #self_limited;
            #(#shims)*
        }
    }
}

/// The trait method that calls one callback. Each type that the user wrote passes through a bound of
/// its own, so a wrong one is reported in its place.
fn shim(callback: &Callback, model: &Model) -> TokenStream {
    let private = &model.private;
    let (mut params, mut arguments) = (Vec::new(), Vec::new());
    for (index, (param, written)) in callback.params().enumerate() {
        let name = format_ident!("netwright_{index}", span = Span::mixed_site());
        let ty = match param {
            Param::Context => quote!(&mut #private::Context<'_, Self>),
            Param::Message => quote!(#written),
            Param::Input => quote!(&mut #private::ByteBuf),
            Param::Output => quote!(&mut #private::OutBuf),
            Param::Value(_, ty) => {
                let ty = format_ident!("{ty}");
                quote!(#private::#ty)
            }
        };
        params.push(quote!(#name: #ty));
        arguments.push(match param {
            Param::Message => quote!(#name),
            _ => {
                let mut written = written.clone();
                InferLifetimes.visit_type_mut(&mut written);
                quote!(<#written as #private::Parameter<#ty>>::pass(#name))
            }
        });
    }
    let method = &callback.sig.ident;
    let name = Ident::new(&format!("on_{}", callback.kind.name), Span::call_site());
    let (convert, output) = match callback.kind.decodes() {
        true => ("decoded", quote!(::core::option::Option<<Self as #private::Handler>::Fires>)),
        false => ("outcome", quote!(())),
    };
    let returned = match &callback.sig.output {
        ReturnType::Type(_, ty) => Extent::of(ty),
        ReturnType::Default => Extent::of(method),
    };
    let body = returned.check(private, convert, quote!(Self::#method(self, #(#arguments),*)));
    let check = match &model.outbound {
        Direction::Typed { gives, .. } if callback.kind.name == "encode" => {
            Some(quote!(#private::check_encoded::<#gives>();))
        }
        _ => None,
    };
    quote! {
        #[inline(always)]
        fn #name(&mut self, #(#params),*) -> #private::Result<#output> {
            #check
            #body
        }
    }
}

/// A callback's own lifetime parameters are not in scope in its shim.
struct InferLifetimes;

impl VisitMut for InferLifetimes {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = parse_quote!('_);
    }
}

/// Lets the handler be listed in a pipeline, or stand alone on a socket.
fn wrapper_impls(model: &Model) -> TokenStream {
    let Model { item, private, .. } = model;
    let mut generics = item.generics.clone();
    let (inbound, reads, fires) = side(&model.inbound, "NetwrightIn", &mut generics, private);
    let (outbound, accepts, writes) = side(&model.outbound, "NetwrightOut", &mut generics, private);
    let self_ty = &item.self_ty;
    let (mut lone_generics, mut socket) = (generics.clone(), quote!(#reads, #writes));
    if model.mistake.is_some() {
        // Its types are unknown, so it is given the benefit of the doubt on any socket.
        lone_generics
            .params
            .extend::<[GenericParam; 2]>([parse_quote!(NetwrightIn), parse_quote!(NetwrightOut)]);
        socket = quote!(NetwrightIn, NetwrightOut);
    }
    let ((generics, _, bounds), (lone_generics, ..)) =
        (generics.split_for_impl(), lone_generics.split_for_impl());
    quote! {
        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl #generics #private::IntoStage<#reads, #fires, #accepts, #writes> for #self_ty #bounds {
            type Stage = #private::Node<Self, #inbound, #outbound>;

            #[inline]
            fn into_stage(self) -> Self::Stage {
                #private::Node::new(self)
            }
        }

        #[automatically_derived]
        #[diagnostic::do_not_recommend]
        impl #lone_generics #private::FitsSocket<#socket> for #self_ty #bounds {
            type Stage = #private::Node<Self, #inbound, #outbound>;
            type Accepts = #accepts;

            #[inline]
            fn fit(self) -> Self::Stage {
                #private::Node::new(self)
            }
        }
    }
}

/// The wrapper's marker for one direction, the type it takes and the type it gives.
fn side(
    direction: &Direction,
    open: &str,
    generics: &mut Generics,
    private: &TokenStream,
) -> (TokenStream, TokenStream, TokenStream) {
    match direction {
        Direction::Typed { marker, takes, gives } => {
            if *marker == "Encoding" {
                // With `for<..>` the bound is assumed here, and `check_encoded` reports it in plain words.
                let bound = parse_quote!(for<'netwright> #gives: #private::Encoded);
                generics.make_where_clause().predicates.push(bound);
            }
            let marker = format_ident!("{marker}");
            (quote!(#private::#marker), takes.to_token_stream(), gives.to_token_stream())
        }
        Direction::Relay => {
            let any = format_ident!("{open}");
            generics.params.push(parse_quote!(#any: 'static));
            (quote!(#private::Relay<#any>), quote!(#any), quote!(#any))
        }
    }
}
