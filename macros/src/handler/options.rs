//! The options in `#[handler(..)]`.

use super::Errors;
use proc_macro_crate::{FoundCrate, crate_name};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Path, Result, Type};

#[derive(Default)]
pub(super) struct Options {
    pub(super) fires: Option<Type>,
    pub(super) writes: Option<Type>,
    pub(super) self_limited: Option<Span>,
    krate: Option<Path>,
}

impl Options {
    pub(super) fn parse(arguments: TokenStream, errors: &mut Errors) -> Self {
        let mut options = Self::default();
        if let Err(error) = syn::meta::parser(|meta| options.set(&meta)).parse2(arguments) {
            errors.push(error);
        }
        options
    }

    fn set(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        let name = meta.path.get_ident().map(ToString::to_string).unwrap_or_default();
        let repeated = match name.as_str() {
            "fires" => self.fires.replace(meta.value()?.parse()?).is_some(),
            "writes" => self.writes.replace(meta.value()?.parse()?).is_some(),
            "crate" => self.krate.replace(meta.value()?.call(Path::parse_mod_style)?).is_some(),
            "self_limited" => self.self_limited.replace(meta.path.span()).is_some(),
            "reads" => return Err(meta.error("remove `reads`: it is the type that `channel_read` takes")),
            "accepts" => return Err(meta.error("remove `accepts`: it is the type that `write` takes")),
            _ => {
                let advice = match crate::syntax::closest(&name, ["fires", "writes", "self_limited", "crate"])
                {
                    Some(option) => format!("did you mean `{option}`?"),
                    None => "use `fires = T`, `writes = T`, `self_limited` or `crate = path`".to_owned(),
                };
                return Err(meta.error(format!("unknown option; {advice}")));
            }
        };
        if repeated {
            let message =
                format!("`{name}` is given twice; keep one (for several kinds of message, use an enum)");
            return Err(syn::Error::new_spanned(&meta.path, message));
        }
        Ok(())
    }

    /// The path of the module through which generated code reaches everything.
    pub(super) fn private(&self) -> TokenStream {
        if let Some(path) = &self.krate {
            return quote!(#path::__private);
        }
        // Netwright calls itself `netwright` too, which also serves its doctests.
        let name = match crate_name("netwright") {
            Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
            Ok(FoundCrate::Itself) | Err(_) => format_ident!("netwright"),
        };
        quote!(::#name::__private)
    }
}
