//! A whole handler: its callbacks, and the message types that they imply.

use super::Errors;
use super::callback::Callback;
use super::options::Options;
use proc_macro2::TokenStream;
use syn::{Error, ImplItem, ItemImpl, ReturnType, Type, parse_quote};

pub(super) struct Model {
    /// The user's impl, ready to emit.
    pub(super) item: ItemImpl,
    pub(super) private: TokenStream,
    /// The callbacks that are called.
    pub(super) callbacks: Vec<Callback>,
    pub(super) inbound: Direction,
    pub(super) outbound: Direction,
    pub(super) self_limited: bool,
    /// The first mistake found. It stands in for the message types, which are then unknown.
    pub(super) mistake: Option<Error>,
}

/// How messages pass through the handler one way.
pub(super) enum Direction {
    /// Not mentioned: any type passes.
    Relay,
    /// `marker` names the part of the context wrapper that drives it.
    Typed { marker: &'static str, takes: Box<Type>, gives: Box<Type> },
}

impl Direction {
    fn typed(marker: &'static str, takes: &Type, gives: &Type) -> Self {
        Self::Typed { marker, takes: takes.clone().into(), gives: gives.clone().into() }
    }

    /// With no callback to call, messages of the one known type pass unchanged.
    fn forward(ty: Option<&Type>) -> Self {
        ty.map_or(Self::Relay, |ty| Self::typed("Forward", ty, ty))
    }
}

impl Model {
    pub(super) fn new(mut item: ItemImpl, options: Options, errors: &mut Errors) -> Self {
        let mut callbacks = Vec::new();
        for member in &mut item.items {
            match member {
                ImplItem::Fn(function) => callbacks.extend(Callback::take(function, errors)),
                ImplItem::Const(_) => {}
                other => errors.push(Error::new_spanned(
                    other,
                    "`#[handler]` cannot see callbacks in here; write them out, or move this to a second `impl` block",
                )),
            }
        }
        drop_rivals(&mut callbacks, errors);

        let private = options.private();
        let bytes: Type = parse_quote!(#private::ByteBuf);
        let find = |name| callbacks.iter().find(|callback| callback.kind.name == name);
        let live = |name| find(name).filter(|callback| !callback.skipped);
        let (fires, writes) = (options.fires.as_ref(), options.writes.as_ref());

        if errors.is_empty() && find("decode").is_none() {
            let last = find("decode_last").map(|last| (last.sig.ident.span(), "decode_last"));
            if let Some((span, name)) = last.or(options.self_limited.map(|span| (span, "self_limited"))) {
                errors
                    .push(Error::new(span, format!("`{name}` is for decoders; add `decode`, or remove it")));
            }
        }
        let mut inbound = if let Some(reads) = live("channel_read").and_then(Callback::message) {
            Direction::typed("Reading", reads, fires.unwrap_or(reads))
        } else if let Some(decode) = live("decode") {
            let item = fires.or(decode.decoded());
            errors.extend(item.is_none().then(|| undecodable(decode)));
            item.map_or(Direction::Relay, |item| Direction::typed("Decoding", &bytes, item))
        } else {
            let skipped =
                find("channel_read").and_then(Callback::message).or(find("decode").and(Some(&bytes)));
            Direction::forward(fires.or(skipped))
        };
        let mut outbound = if let Some(accepts) = live("write").and_then(Callback::message) {
            Direction::typed("Writing", accepts, writes.unwrap_or(accepts))
        } else if let Some(accepts) = live("encode").and_then(Callback::message) {
            Direction::typed("Encoding", accepts, writes.unwrap_or(&bytes))
        } else {
            let skipped = find("write").and_then(Callback::message).or(find("encode").and(Some(&bytes)));
            Direction::forward(writes.or(skipped))
        };

        let decodes = live("decode").is_some();
        callbacks.retain(|callback| !callback.skipped && (decodes || !callback.kind.decodes()));
        // `Context<Self>` needs `Self: Handler`, and so `'static`. This spares users from saying it.
        if !item.generics.params.is_empty() {
            item.generics.make_where_clause().predicates.push(parse_quote!(Self: 'static));
        }
        let mistake = (!errors.is_empty()).then(|| errors.remove(0));
        if mistake.is_some() {
            callbacks.clear();
            let unknown = parse_quote!(<Self as #private::Handler>::Reads);
            (inbound, outbound) = (Direction::forward(Some(&unknown)), Direction::forward(Some(&unknown)));
        }
        let self_limited = options.self_limited.is_some();
        Self { item, private, callbacks, inbound, outbound, self_limited, mistake }
    }
}

/// Refuses a codec callback beside the plain one that it is a form of.
fn drop_rivals(callbacks: &mut Vec<Callback>, errors: &mut Errors) {
    for (codec, plain) in [("decode", "channel_read"), ("encode", "write")] {
        let live =
            |name| callbacks.iter().position(|callback| callback.kind.name == name && !callback.skipped);
        if let (Some(one), Some(other)) = (live(codec), live(plain)) {
            let message = format!(
                "`{codec}` is a form of `{plain}`, so a handler cannot have both; \
                 move one to a second handler, and list both in `pipeline!`"
            );
            errors.push(Error::new_spanned(callbacks.remove(one.max(other)).sig.ident, message));
        }
    }
}

fn undecodable(decode: &Callback) -> Error {
    let message = "`decode` must return `Result<Option<T>>`, with `Ok(None)` when it needs more bytes \
                   (behind a type alias, also give `#[handler(fires = T)]`)";
    match &decode.sig.output {
        ReturnType::Type(_, output) => Error::new_spanned(output, message),
        ReturnType::Default => Error::new_spanned(&decode.sig.ident, message),
    }
}
