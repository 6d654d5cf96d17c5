//! What can go wrong in a pipeline itself.

use std::any::Any;

/// A failure of the pipeline's own machinery, as opposed to a codec's or the socket's.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what the variant and its fields mean")]
pub enum PipelineError {
    #[error(
        "the channel writes `{expected}`, not `{found}`; if it has switched, use the handle that the switch returned"
    )]
    WrongMessageType { expected: String, found: String },
    #[error("the pipeline has no stage `{0}`")]
    NoSuchStage(String),
    #[error("the name `{0}` is already in use")]
    DuplicateName(String),
    #[error("there is no empty slot for `{0}` toward the socket")]
    NoEmptySlot(String),
    #[error("stage `{stage}` holds input that arrived before the pipeline changed")]
    UnreadInput { stage: &'static str },
    #[error("this stage is not inside a `switch![..]`")]
    NoSwitch,
    #[error("this switch has already been given its next pipeline")]
    SwitchPending,
    #[error("switches are nested more than {limit} deep (`ChannelConfig::max_switch_depth`)")]
    SwitchTooDeep { limit: usize },
    #[error("`decode` returned a message without consuming any input")]
    NoProgress,
    #[error("{size} bytes wait undecoded, over the limit of {limit} (`ChannelConfig::max_undecoded`)")]
    TooMuchUndecoded { size: usize, limit: usize },
    #[error("panicked: {0}")]
    Panicked(String),
}

impl PipelineError {
    pub(crate) fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(|s| &**s));
        Self::Panicked(text.unwrap_or("no message").to_owned())
    }
}
