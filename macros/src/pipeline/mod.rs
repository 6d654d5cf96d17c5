//! `pipeline!`: a list of stages, folded from the socket inward.

mod branch;
mod parse;

use crate::syntax::{Extent, cfg_predicate};
use parse::{Input, Stage};
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Expr, Result};

pub(crate) fn expand(input: TokenStream) -> Result<TokenStream> {
    let input: Input = syn::parse2(input)?;
    if let Some(both) = split_on_cfg(&input) {
        return Ok(both);
    }
    let private = input.private();
    let mut stages = input.stages.iter().map(|stage| (Extent::of(&stage.expr), named(stage, &private)));
    if let Err(error) = validate(&input.stages) {
        // The stages stay, so that what they use does not look unused.
        let (stages, error) = (stages.map(|(_, stage)| stage), error.into_compile_error());
        return Ok(quote!({ #(let _ = #stages;)* #error }));
    }
    let Some((head, first)) = stages.next() else {
        let message = "a pipeline needs at least one stage; list handlers from the socket inward, \
                       as in `pipeline![LineCodec::new(8192), MyHandler]`";
        return Err(Error::new(Span::call_site(), message));
    };
    let all = stages.fold(first, |before, (extent, stage)| {
        extent.check(&private, "join", quote!(#private::Pair(#before, #stage, ())))
    });
    Ok(match input.is_switch {
        true => head.check(&private, "switch", quote!(#private::Pair(#all, (), ()))),
        false => quote!(#private::finish(#all)),
    })
}

/// The list with and without its first conditional stage. The compiler expands only one of them.
fn split_on_cfg(input: &Input) -> Option<TokenStream> {
    let index = input.stages.iter().position(|stage| !stage.attrs.is_empty())?;
    let (mut with, mut without) = (input.clone(), input.clone());
    let predicate = cfg_predicate(&with.stages[index].attrs.remove(0))?;
    without.stages.remove(index);
    let private = input.private();
    let all = syn::Ident::new("all", Span::mixed_site());
    Some(quote!({
        #[cfg(#predicate)] let #all = #private::stages!(#with);
        #[cfg(not(#predicate))] let #all = #private::stages!(#without);
        #all
    }))
}

fn validate(stages: &[Stage]) -> Result<()> {
    for (index, stage) in stages.iter().enumerate() {
        if let Some(attr) = stage.attrs.first() {
            let message = "only `#[cfg(..)]` can go on a stage; move this to the enclosing statement";
            return Err(Error::new_spanned(attr, message));
        }
        let before = &stages[..index];
        if let Some(name) = &stage.name
            && before.iter().flat_map(|stage| &stage.name).any(|earlier| earlier.value() == name.value())
        {
            let message = format!("two stages are named `{}`; rename one of them", name.value());
            return Err(Error::new(name.span(), message));
        }
        if before.last().is_some_and(|last| is_switch(&last.expr)) {
            let message = "nothing may follow `switch![..]`; move this stage inside it, or before it";
            return Err(Error::new_spanned(&stage.expr, message));
        }
    }
    Ok(())
}

fn is_switch(expr: &Expr) -> bool {
    match expr {
        Expr::Macro(call) => call.mac.path.segments.last().is_some_and(|last| last.ident == "switch"),
        Expr::MethodCall(call) => is_switch(&call.receiver),
        _ => false,
    }
}

fn named(stage: &Stage, private: &TokenStream) -> TokenStream {
    let typed = branch::typed(&stage.expr, private);
    match &stage.name {
        Some(name) => quote!(#private::named(#typed, &#name)),
        None => typed,
    }
}
