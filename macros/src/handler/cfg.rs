//! Conditional callbacks.
//!
//! An attribute macro sees `#[cfg]` unresolved. So the impl is emitted twice, once for each answer to
//! its first condition, and the compiler expands only the one that holds.

use crate::syntax::cfg_predicate;
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::ParseStream;
use syn::{Attribute, ImplItem, ItemImpl, Meta, Token, parse_quote};

/// Both forms of `item`, or `None` if it has no condition left.
pub(super) fn split(item: &ItemImpl, private: &TokenStream, arguments: &TokenStream) -> Option<TokenStream> {
    let (member, position, condition) = item.items.iter().enumerate().find_map(|(member, item)| {
        let ImplItem::Fn(function) = item else { return None };
        let mut attrs = function.attrs.iter().enumerate();
        attrs.find_map(|(position, attr)| Some((member, position, Condition::of(attr)?)))
    })?;
    let replaced_by = |attrs: Vec<Attribute>| {
        let mut item = item.clone();
        if let ImplItem::Fn(function) = &mut item.items[member] {
            function.attrs.splice(position..=position, attrs);
        }
        item
    };
    let (predicate, holds, fails) = match condition {
        Condition::Attrs(predicate, attrs) => (predicate, replaced_by(attrs), replaced_by(Vec::new())),
        Condition::Callback(predicate) => {
            let mut without = item.clone();
            without.items.remove(member);
            (predicate, replaced_by(Vec::new()), without)
        }
    };
    Some(quote! {
        #[cfg(#predicate)] #[#private::handler(#arguments)] #holds
        #[cfg(not(#predicate))] #[#private::handler(#arguments)] #fails
    })
}

enum Condition {
    /// `#[cfg(predicate)]`
    Callback(TokenStream),
    /// `#[cfg_attr(predicate, attrs)]`, where the attributes may include `skip`.
    Attrs(TokenStream, Vec<Attribute>),
}

impl Condition {
    fn of(attr: &Attribute) -> Option<Self> {
        if !attr.path().is_ident("cfg_attr") {
            return cfg_predicate(attr).map(Self::Callback);
        }
        let parse = |input: ParseStream<'_>| {
            let mut predicate = TokenStream::new();
            while input.parse::<Option<Token![,]>>()?.is_none() {
                predicate.extend([input.parse::<proc_macro2::TokenTree>()?]);
            }
            let metas = input.parse_terminated(<Meta as syn::parse::Parse>::parse, Token![,])?;
            Ok(Self::Attrs(predicate, metas.iter().map(|meta| parse_quote!(#[#meta])).collect()))
        };
        attr.parse_args_with(parse).ok()
    }
}
