//! The syntax of a list of stages.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, Ident, LitBool, LitStr, Result, Token};

/// `$crate is_switch stage, stage, ..`
#[derive(Clone)]
pub(super) struct Input {
    krate: TokenTree,
    pub(super) is_switch: bool,
    pub(super) stages: Vec<Stage>,
}

/// `#[cfg(..)] name: expr`
#[derive(Clone)]
pub(super) struct Stage {
    pub(super) attrs: Vec<Attribute>,
    pub(super) name: Option<LitStr>,
    pub(super) expr: Expr,
}

impl Input {
    /// The path of the module through which generated code reaches everything.
    pub(super) fn private(&self) -> TokenStream {
        let krate = &self.krate;
        quote!(#krate::__private)
    }
}

impl Parse for Input {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        Ok(Self {
            krate: input.parse()?,
            is_switch: input.parse::<LitBool>()?.value,
            stages: input.parse_terminated(Stage::parse, Token![,])?.into_iter().collect(),
        })
    }
}

impl Parse for Stage {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let is_named = (input.peek(Ident::peek_any) || input.peek(LitStr))
            && input.peek2(Token![:])
            && !input.peek2(Token![::]);
        let name = is_named.then(|| name(input)).transpose()?;
        Ok(Self { attrs, name, expr: input.parse()? })
    }
}

fn name(input: ParseStream<'_>) -> Result<LitStr> {
    let name = match input.parse()? {
        Some(literal) => literal,
        None => Ident::parse_any(input).map(|word| LitStr::new(&word.unraw().to_string(), word.span()))?,
    };
    input.parse::<Token![:]>()?;
    Ok(name)
}

impl ToTokens for Input {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let Self { krate, is_switch, stages } = self;
        tokens.extend(quote!(#krate #is_switch));
        for Stage { attrs, name, expr } in stages {
            let name = name.iter();
            tokens.extend(quote!(#(#attrs)* #(#name:)* #expr,));
        }
    }
}
