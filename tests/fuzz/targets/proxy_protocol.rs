//! PROXY headers of both versions, and what follows them.
#![no_main]

use netwright::embedded::EmbeddedLoop;
use netwright::prelude::*;
use netwright::proxy_protocol::{ProxyHeader, ProxyProtocol};
use netwright_fuzz::{Settings, check, flags, limit, stream};
use std::cell::RefCell;
use std::rc::Rc;

libfuzzer_sys::fuzz_target!(|case: &[u8]| check(case, run));

/// Notes what the stages behind the header learn of their peer.
struct Witness(Rc<RefCell<String>>);

#[handler]
impl Witness {
    fn channel_active(&mut self, ctx: &mut Context<Self>) {
        let header = ctx.attr::<ProxyHeader>();
        let fields = header.as_ref().map(|it| (it.tlvs().collect::<Vec<_>>(), it.to_v1(), it.to_v2()));
        *self.0.borrow_mut() += &format!("{:?} {header:?} {fields:?}", ctx.peer_addr());
    }
}

fn run([bits, max, ..]: Settings, reads: &[&[u8]]) -> (String, (Vec<u8>, Vec<String>)) {
    let ([optional, ..], trusted) = (flags(bits), ["10.0.0.0/8".parse().unwrap()]);
    let stage = if optional { ProxyProtocol::optional(trusted) } else { ProxyProtocol::required() };
    let (on, seen) = (EmbeddedLoop::new().peer_addr(([10, 0, 0, 1], 1).into()), Rc::default());
    let rest =
        stream(&on.channel(pipeline![stage.max_header_size(limit(max)), Witness(Rc::clone(&seen))]), reads);
    (seen.take(), rest)
}
