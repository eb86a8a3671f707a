//! The log reader.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| tfsnag::fuzzing::log(input));
