//! `#[handler]`: options and callbacks are parsed into a model, which is then emitted.

mod callback;
mod cfg;
mod emit;
mod model;
mod options;
mod table;

use model::Model;
use options::Options;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Item};

/// Mistakes found so far. Expansion goes on past them, so that each causes no further errors.
type Errors = Vec<Error>;

pub(crate) fn expand(arguments: TokenStream, input: TokenStream) -> TokenStream {
    let mut item = match syn::parse2(input.clone()) {
        Ok(Item::Impl(item)) => item,
        Ok(_) => {
            let message = "`#[handler]` goes on the `impl` block that holds the callbacks; move it there";
            return with_error(&input, Error::new(Span::call_site(), message));
        }
        Err(error) => return with_error(&input, error),
    };
    let mut errors = Errors::new();
    let options = Options::parse(arguments.clone(), &mut errors);
    if let Some(both) = cfg::split(&item, &options.private(), &arguments) {
        return both;
    }
    if let Some((path, _)) = item.trait_.take() {
        let message = "`#[handler]` goes on an inherent impl; write `impl MyHandler { .. }`, with no trait";
        errors.push(Error::new_spanned(path, message));
    }
    let mut output = emit::handler(&Model::new(item, options, &mut errors));
    output.extend(errors.into_iter().map(Error::into_compile_error));
    output
}

fn with_error(input: &TokenStream, error: Error) -> TokenStream {
    let error = error.into_compile_error();
    quote!(#input #error)
}
