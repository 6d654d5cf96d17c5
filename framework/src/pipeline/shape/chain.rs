//! A named list of boxed stages.
