//! The callbacks that `#[handler]` knows.

use Param::{Input, Message, Output, Value};

/// A parameter after `self`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Param {
    Context,
    /// A message, of a type that the user picks.
    Message,
    /// A decoder's unread bytes.
    Input,
    /// An encoder's output.
    Output,
    /// A value with this name and type.
    Value(&'static str, &'static str),
}

/// One kind of callback.
pub(super) struct Kind {
    pub(super) name: &'static str,
    after_context: &'static [Param],
}

const fn kind(name: &'static str, after_context: &'static [Param]) -> Kind {
    Kind { name, after_context }
}

pub(super) const KINDS: &[Kind] = &[
    kind("channel_registered", &[]),
    kind("channel_active", &[]),
    kind("channel_read", &[Message]),
    kind("decode", &[Input]),
    kind("decode_last", &[Input]),
    kind("channel_read_complete", &[]),
    kind("channel_writability_changed", &[]),
    kind("user_event_triggered", &[Value("event", "UserEvent")]),
    kind("exception_caught", &[Value("error", "Error")]),
    kind("channel_inactive", &[]),
    kind("channel_unregistered", &[]),
    kind("bind", &[Value("addr", "Address")]),
    kind("connect", &[Value("addr", "Address")]),
    kind("read", &[]),
    kind("write", &[Message]),
    kind("encode", &[Message, Output]),
    kind("write_file", &[Value("region", "FileRegion")]),
    kind("flush", &[]),
    kind("shutdown_output", &[]),
    kind("close", &[]),
    kind("deregister", &[]),
    kind("user_outbound_event", &[Value("event", "UserEvent")]),
    kind("handler_added", &[]),
    kind("handler_removed", &[]),
];

impl Kind {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    pub(super) fn params(&self) -> impl Iterator<Item = Param> {
        std::iter::once(Param::Context).chain(self.after_context.iter().copied())
    }

    pub(super) fn decodes(&self) -> bool {
        self.after_context == [Input]
    }

    /// The name of the skip flag that this callback clears.
    pub(super) fn flag(&self) -> String {
        match self.name {
            "decode" | "decode_last" => "channel_read",
            "encode" => "write",
            name => name,
        }
        .to_uppercase()
    }

    /// The signature as a user would write it.
    pub(super) fn signature(&self) -> String {
        let params = self.params().map(|param| match param {
            Param::Context => "ctx: &mut Context<Self>".to_owned(),
            Message => "msg: T".to_owned(),
            Input => "buf: &mut ByteBuf".to_owned(),
            Output => "out: &mut OutBuf".to_owned(),
            Value(name, ty) => format!("{name}: {ty}"),
        });
        let output = if self.decodes() { " -> Result<Option<T>>" } else { "" };
        format!("fn {}(&mut self, {}){output}", self.name, params.collect::<Vec<_>>().join(", "))
    }
}
