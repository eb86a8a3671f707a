//! Plans and states.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| tfsnag::fuzzing::plan(input));
