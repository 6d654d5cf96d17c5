//! `#[handler]`: options and callbacks are parsed into a model, which is then emitted.

mod callback;
mod cfg;
mod emit;
mod model;
mod options;
mod table;

use model::Model;
use options::Options;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Item};

/// Mistakes found so far. Expansion goes on past them, so that each causes no further errors.
type Errors = Vec<Error>;

pub(crate) fn expand(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let item = match syn::parse2(input.clone()) {
        Ok(Item::Impl(item)) if item.trait_.is_none() => item,
        Ok(other) => return with_error(&input, misplaced(&other)),
        Err(error) => return with_error(&input, error),
    };
    let mut errors = Errors::new();
    let options = Options::parse(arguments.clone(), &mut errors);
    if let Some(both) = cfg::split(&item, &options.private(), &arguments) {
        return both;
    }
    let mut output = emit::handler(&Model::new(item, options, &mut errors));
    output.extend(errors.into_iter().map(Error::into_compile_error));
    output
}

fn misplaced(item: &Item) -> Error {
    match item {
        Item::Impl(syn::ItemImpl { trait_: Some((path, _)), .. }) => Error::new_spanned(
            path,
            "`#[handler]` goes on an inherent impl: write `impl MyHandler { .. }`, with no trait",
        ),
        _ => Error::new(
            proc_macro2::Span::call_site(),
            "`#[handler]` goes on the `impl` block that holds the callbacks: move it there",
        ),
    }
}

fn with_error(input: &TokenStream, error: Error) -> TokenStream {
    let error = error.into_compile_error();
    quote!(#input #error)
}
