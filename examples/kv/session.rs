//! One client: its subscriptions, and the commands that concern the connection itself.

use super::commands::{Call, Lower};
use super::reply::Reply;
use super::request::{ProtocolError, Request, Words};
use super::store::Store;
use super::topics::Topics;
use netwright::prelude::*;
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct Session {
    store: Arc<Store>,
    topics: Arc<Topics>,
    subscribed: BTreeSet<Bytes>,
}

#[handler]
impl Session {
    fn channel_read(&mut self, ctx: &mut Context<Self>, request: Request) -> Result<()> {
        let mut args = request.words();
        let Some(name) = args.next() else { return Ok(()) };
        match Lower::new(name).bytes() {
            b"subscribe" if args.len() > 0 => self.subscribe(ctx, args)?,
            b"unsubscribe" => self.unsubscribe(ctx, args),
            b"quit" => {
                ctx.write(Reply::OK);
                ctx.close();
            }
            // A web page can make a browser post commands to this port.
            b"post" | b"host:" => ctx.close(),
            lower => {
                let mut call = Call { name, args, store: &self.store, now: ctx.turn_time() };
                ctx.write(self.answer(lower, &mut call).unwrap_or_else(|error| error));
            }
        }
        Ok(())
    }

    fn channel_read_complete(&mut self, ctx: &mut Context<Self>) {
        ctx.flush();
    }

    /// A message from another loop may have crossed with an `UNSUBSCRIBE`, and would be taken for a reply.
    fn write(&mut self, ctx: &mut Context<Self>, reply: Reply) {
        if !matches!(&reply, Reply::Published(published) if !self.subscribed.contains(&published.0)) {
            ctx.write(reply);
        }
    }

    fn exception_caught(&mut self, ctx: &mut Context<Self>, error: Error) {
        match error.downcast_ref::<ProtocolError>() {
            Some(cause) => {
                ctx.write(Reply::Error(format!("ERR Protocol error: {cause}").into()));
                ctx.close();
            }
            None => ctx.fire_exception_caught(error),
        }
    }

    fn channel_inactive(&mut self, ctx: &mut Context<Self>) {
        self.subscribed.iter().for_each(|topic| self.topics.leave(topic, ctx.id()));
    }
}

impl Session {
    pub fn new(store: Arc<Store>, topics: Arc<Topics>) -> Self {
        Self { store, topics, subscribed: BTreeSet::new() }
    }

    fn answer(&self, name: &[u8], call: &mut Call) -> Result<Reply, Reply> {
        let listening = !self.subscribed.is_empty();
        Ok(match name {
            b"ping" if listening => {
                let text = if call.args.len() > 0 { call.last()? } else { b"" };
                Reply::Array(vec![Reply::string(b"pong"), Reply::string(text)])
            }
            b"subscribe" => call.wrong_count(),
            _ if listening => Reply::error_about("Can't execute", call.name, " while subscribed"),
            b"ping" if call.args.len() == 0 => Reply::Status("PONG"),
            b"ping" | b"echo" => Reply::string(call.last()?),
            b"publish" => Reply::count(self.topics.publish(call.arg()?, call.last()?)),
            b"select" if call.last()? == b"0" => Reply::OK,
            b"select" => Reply::error("ERR DB index is out of range"),
            // Redis's own tools ask for these when they start.
            b"command" => Reply::Array(Vec::new()),
            b"config" if call.arg()?.eq_ignore_ascii_case(b"get") => {
                Reply::Array(call.rest()?.filter_map(setting).flatten().collect())
            }
            _ => call.run(name)?,
        })
    }

    fn subscribe(&mut self, ctx: &mut Context<Self>, topics: Words) -> Result<()> {
        let channel = ctx.channel()?;
        for topic in topics.map(Bytes::copy_from_slice) {
            self.subscribed.insert(topic.clone());
            self.topics.join(topic.clone(), &channel);
            ctx.write(self.confirmation("subscribe", Some(topic)));
        }
        Ok(())
    }

    /// Naming no topic means all of them.
    fn unsubscribe(&mut self, ctx: &mut Context<Self>, topics: Words) {
        let topics: Vec<_> = match topics.len() {
            0 => self.subscribed.iter().cloned().collect(),
            _ => topics.map(Bytes::copy_from_slice).collect(),
        };
        if topics.is_empty() {
            ctx.write(self.confirmation("unsubscribe", None));
        }
        for topic in topics {
            self.subscribed.remove(&topic);
            self.topics.leave(&topic, ctx.id());
            ctx.write(self.confirmation("unsubscribe", Some(topic)));
        }
    }

    fn confirmation(&self, what: &'static str, topic: Option<Bytes>) -> Reply {
        Reply::Array(vec![Reply::String(what.into()), topic.into(), Reply::count(self.subscribed.len())])
    }
}

/// Nothing is written to disk, and there are no other settings.
fn setting(name: &[u8]) -> Option<[Reply; 2]> {
    let value: &[u8] = match Lower::new(name).bytes() {
        b"save" => b"",
        b"appendonly" => b"no",
        _ => return None,
    };
    Some([Reply::string(name), Reply::string(value)])
}
