//! One stage's expression, with `if` and `match` rewritten so that their arms may differ in type.

use crate::syntax::Extent;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Block, Error, Expr, ExprMacro, Stmt, parse_quote};

/// An expression for the stage, with its four message types beside it.
pub(super) fn typed(expr: &Expr, private: &TokenStream) -> TokenStream {
    let mut choice = match expr {
        Expr::Group(group) => return typed(&group.expr, private),
        Expr::If(_) | Expr::Match(_) => expr.clone(),
        _ => return single(expr, private),
    };
    let (mut count, mut optional) = (0, false);
    each_arm(&mut choice, &mut |arm| if is_absent(arm) { optional = true } else { count += 1 });
    if count == 0 {
        let message = "no arm here gives a stage; end one with a handler, with no `;` after it";
        let error = Error::new_spanned(expr, message).into_compile_error();
        return quote!({ let _ = #expr; #error });
    }

    let arms = Ident::new("arms", Span::mixed_site());
    let mut index = 0;
    each_arm(&mut choice, &mut |arm| {
        if is_absent(arm) {
            *arm = parse_quote!(::core::option::Option::None);
            return;
        }
        let stage = single(arm, private);
        let checked = Extent::of(arm).check(private, "arm", quote!(#private::Pair(#arms, #stage, ())));
        let either = either(checked, index, count, private);
        *arm = Expr::Verbatim(if optional { quote!(::core::option::Option::Some(#either)) } else { either });
        index += 1;
    });
    let pair = quote!(#private::Pair(#arms, #choice, ()));
    let chosen = match optional {
        true => Extent::of(expr).check(private, "maybe_chosen", pair),
        false => quote!(#private::chosen(#pair)),
    };
    quote!({ let #arms = &#private::Types::open(); #chosen })
}

fn single(expr: &Expr, private: &TokenStream) -> TokenStream {
    let extent = Extent::of(expr);
    let ((name, place), stage) = (extent.place(), Ident::new("stage", extent.start));
    let listed = Ident::new("netwright_listed", extent.start);
    let call = quote_spanned!(extent.end=> #listed.#stage(#place));
    quote!({ let #name = (#expr,); let #listed = #private::Listed::of(&#name.0); #call })
}

/// Puts arm `index` of `count` in its place in a balanced tree of `Either`s.
fn either(arm: TokenStream, index: usize, count: usize, private: &TokenStream) -> TokenStream {
    let half = count / 2;
    let (side, inner) = match half {
        0 => return arm,
        _ if index < half => (quote!(Left), either(arm, index, half, private)),
        _ => (quote!(Right), either(arm, index - half, count - half, private)),
    };
    quote!(#private::Either::#side(#inner))
}

/// Visits each expression that can be the value of `expr`. A missing one is filled in as `None`.
fn each_arm(expr: &mut Expr, visit: &mut dyn FnMut(&mut Expr)) {
    match expr {
        Expr::If(choice) => {
            each_tail(&mut choice.then_branch, visit);
            let (_, otherwise) =
                choice.else_branch.get_or_insert_with(|| (parse_quote!(else), parse_quote!({})));
            each_arm(otherwise, visit);
        }
        Expr::Match(choice) => choice.arms.iter_mut().for_each(|arm| {
            arm.comma.get_or_insert_default();
            each_arm(&mut arm.body, visit);
        }),
        Expr::Block(block) if block.label.is_none() => each_tail(&mut block.block, visit),
        _ if diverges(expr) => {}
        _ => visit(expr),
    }
}

fn each_tail(block: &mut Block, visit: &mut dyn FnMut(&mut Expr)) {
    let Some(last) = block.stmts.last_mut() else {
        block.stmts.push(Stmt::Expr(parse_quote!(None), None));
        return each_tail(block, visit);
    };
    if let Stmt::Macro(call) = last {
        let expr = ExprMacro { attrs: call.attrs.clone(), mac: call.mac.clone() };
        *last = Stmt::Expr(Expr::Macro(expr), call.semi_token);
    }
    // A block that ends in a statement has no value: it diverges, or the compiler says what is missing.
    if let Stmt::Expr(tail, None) = last {
        each_arm(tail, visit);
    }
}

fn is_absent(arm: &Expr) -> bool {
    match arm {
        Expr::Path(path) => path.path.is_ident("None"),
        Expr::Tuple(tuple) => tuple.elems.is_empty(),
        _ => false,
    }
}

fn diverges(arm: &Expr) -> bool {
    const MACROS: [&str; 5] = ["panic", "unreachable", "todo", "unimplemented", "bail"];
    match arm {
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
        Expr::Macro(call) => {
            call.mac.path.segments.last().is_some_and(|last| MACROS.iter().any(|name| last.ident == name))
        }
        _ => false,
    }
}
