//! Terraform and Terragrunt source, and edits of it.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| tfsnag::fuzzing::source(input));
