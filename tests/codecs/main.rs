//! The stock codecs, and the rules that every decoder follows.

mod cuts;
mod decoder_rules;
mod delimiter;
mod json;
mod length_field;
mod line;
mod other_framings;
mod support;
mod tokio_codec;
mod utf8;
