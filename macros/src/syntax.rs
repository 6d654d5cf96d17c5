//! Small tools that both macros use.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::Attribute;

/// The first and last token of some syntax. Stable Rust cannot join two spans, but the compiler
/// underlines an expression from its first token to its last.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) start: Span,
    pub(crate) end: Span,
}

impl Extent {
    pub(crate) fn of(syntax: &impl ToTokens) -> Self {
        let mut spans = syntax.to_token_stream().into_iter().map(|token| token.span());
        let start = spans.next().unwrap_or_else(Span::call_site);
        Self { start, end: spans.last().unwrap_or(start) }
    }

    /// A block that gives `function(value)`, and reports an unmet bound of `function` on this syntax.
    pub(crate) fn check(self, private: &TokenStream, function: &str, value: impl ToTokens) -> TokenStream {
        let (name, place) = self.place();
        // A path that starts with `$crate` cannot take the user's span, but an alias can.
        let (module, function) =
            (Ident::new("netwright_private", self.start), Ident::new(function, self.end));
        let call = quote_spanned!(self.end=> #module::#function(#place));
        quote!({ let #name = (#value,); { use #private as netwright_private; #call } })
    }

    /// A variable for a 1-tuple, and an expression for its field that covers this syntax.
    pub(crate) fn place(self) -> (Ident, TokenStream) {
        let name = Ident::new("netwright_value", self.start);
        let place = quote_spanned!(self.end=> #name.0);
        (name, place)
    }
}

/// The predicate of `#[cfg(predicate)]`.
pub(crate) fn cfg_predicate(attr: &Attribute) -> Option<TokenStream> {
    let list = attr.meta.require_list().ok()?;
    list.path.is_ident("cfg").then(|| list.tokens.clone())
}

/// The candidate that `word` is most likely a misspelling or a shortening of.
pub(crate) fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let word = word.strip_prefix("on_").unwrap_or(&word).replace('_', "");
    let likeness = |candidate: &str| {
        let forms = [candidate, candidate.trim_start_matches("channel_")];
        let scores = forms.map(|form| strsim::normalized_damerau_levenshtein(&word, &form.replace('_', "")));
        scores[0].max(scores[1] - 0.01)
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.55).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, best)| best)
}
