//! The compression stages, checked against flate2's blocking readers and writers.

mod decoder;
mod encoder;
mod support;
